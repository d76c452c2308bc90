// The task and the one tool that the apps share.
import { execSync } from "node:child_process";
import { z } from "zod";

export const [variant, task] = process.argv.slice(2);
export const name = "run_command";
export const description = "Run a shell command";
export const schema = z.object({ command: z.string() });
export const execute = ({ command }) => execSync(command, { encoding: "utf8" });
