import { join } from "node:path";
import openapiTS, { astToString } from "openapi-typescript";
import { ROOT } from "./server.js";

export const SCHEMA_FILE = join(ROOT, "gateway/web/assets/client/schema.ts");

/** The TypeScript for the objects in a server's OpenAPI document. */
export async function schemaSource(server) {
  const { openapi, info, components } = await (await fetch(new URL("v1/openapi.json", server.url))).json();
  const types = await openapiTS({ openapi, info, components }, { defaultNonNullable: false });
  return `// Generated from /v1/openapi.json by \`npm run types\`. Do not edit.\n${astToString(types)}`;
}
