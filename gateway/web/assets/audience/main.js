// The page at `/`: join, then take part.
import { startPage } from "../ui/page.js";
import { join } from "./join.js";
import { takePart } from "./room.js";

startPage();
takePart(await join());
