// Writes the client's API types from the server's OpenAPI document.
import { writeFileSync } from "node:fs";
import { SCHEMA_FILE, schemaSource } from "../support/schema.js";
import { startServer } from "../support/server.js";

const server = await startServer();
writeFileSync(SCHEMA_FILE, await schemaSource(server));
await server.stop();
