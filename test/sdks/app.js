// An app on the vendors' Node SDKs and on agent frameworks, configured by its environment alone.
// It reads one JSON request a line, makes that call, and prints the SDK's result.
import { createInterface } from "node:readline";
import * as frameworks from "./frameworks.js";
import * as vendors from "./vendors.js";

const callers = { ...vendors, ...frameworks };

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  const result = await callers[request.caller](request, request.question).then(
    (text) => ({ text }),
    (error) => ({ error: `${error.constructor.name}: ${error.message}`, status: error.status }),
  );
  console.log(JSON.stringify(result));
}
