package messages

import (
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// builtinTool is a tool that Anthropic defines and the client runs. Its calls are ordinary tool_use blocks, so
// other vendors' models need only its description and schema.
type builtinTool struct{ description, schema rawjson.Value }

const fileProperties = `"path":{"type":"string"},"file_text":{"type":"string"},"old_str":{"type":"string"},"new_str":{"type":"string"},` +
	`"insert_line":{"type":"integer"},"view_range":{"type":"array","items":{"type":"integer"}}`

const fileCommands = `view shows a file, optionally the lines view_range, or lists a directory. create writes file_text. ` +
	`str_replace replaces old_str, which must occur exactly once, with new_str. `

var (
	// legacyEditor is the versions before 20250728, which insert new_str.
	legacyEditor = builtinTool{
		`"View and edit text files. ` + fileCommands + `insert adds new_str after the line insert_line."`,
		`{"type":"object","properties":{"command":{"type":"string","enum":["view","create","str_replace","insert"]},` +
			fileProperties + `},"required":["command","path"]}`,
	}
	// builtinTools are found by their type or, failing that, by their type without its date.
	builtinTools = map[string]builtinTool{
		"bash": {
			`"Run a command in a persistent bash session and return its output. Set restart instead to restart the session."`,
			`{"type":"object","properties":{"command":{"type":"string"},"restart":{"type":"boolean"}}}`,
		},
		"text_editor_20241022": legacyEditor, "text_editor_20250124": legacyEditor, "text_editor_20250429": legacyEditor,
		"text_editor": {
			`"View and edit text files. ` + fileCommands + `insert adds insert_text after the line insert_line."`,
			`{"type":"object","properties":{"command":{"type":"string","enum":["view","create","str_replace","insert"]},` +
				fileProperties + `,"insert_text":{"type":"string"}},"required":["command","path"]}`,
		},
		"memory": {
			`"Read and write notes that persist between conversations, as files under /memories. View that directory before starting a task. ` +
				fileCommands + `insert adds insert_text after the line insert_line. delete removes path. rename moves old_path to new_path."`,
			`{"type":"object","properties":{"command":{"type":"string","enum":["view","create","str_replace","insert","delete","rename"]},` +
				fileProperties + `,"insert_text":{"type":"string"},"old_path":{"type":"string"},"new_path":{"type":"string"}},"required":["command"]}`,
		},
	}
)

func findBuiltinTool(toolType string) (builtinTool, bool) {
	if tool, found := builtinTools[toolType]; found {
		return tool, true
	}
	name, _, isDated := strings.Cut(toolType, "_20")
	tool, found := builtinTools[name]
	return tool, found && isDated
}

func readTool(r *ir.Request, tool rawjson.Object) {
	kind, form := tool.Get("type").Unescape(), ir.ToolForm{Name: tool.Get("name").Text()}
	switch builtin, isBuiltin := findBuiltinTool(kind); {
	case isBuiltin:
		r.AddTool(form, describeTool(tool, builtin.description), builtin.schema, false)
	case kind == "", kind == "custom":
		r.CheckKnownFields(tool, "tools[].", ir.UnknownTool, "type", "name", "description", "input_schema", "strict", "input_examples",
			"cache_control", "defer_loading", "eager_input_streaming", "allowed_callers")
		r.AddTool(form, describeTool(tool, tool.Get("description")), tool.Get("input_schema"), tool.Get("strict").IsTrue())
	default:
		r.DropHostedTool(kind, "tools[].type")
	}
}

// describeTool returns a tool's description with its examples, for which other APIs have no field.
func describeTool(tool rawjson.Object, description rawjson.Value) rawjson.Value {
	examples := tool.Get("input_examples")
	if !examples.IsNonEmpty() {
		return description
	}
	return (description.Text() + `\n\nExample inputs: ` + rawjson.Quote(string(examples.Compact()))).Value()
}

// readToolChange applies the tool of a tool_addition or tool_removal block to the request's list.
func readToolChange(r *ir.Request, tool rawjson.Object, isRemoved bool) {
	switch tool.Get("type").Unescape() {
	case "tool_definition":
		readTool(r, r.ReadObject(tool.Get("definition")))
	case "tool_reference":
		r.SetToolRemoved(tool.Get("name").Text(), isRemoved)
	default:
		r.DropHostedTool("mcp", "messages[].content[].tool")
	}
}

// isHostedBlock reports whether a block is a call, or the result, of a tool that Anthropic runs.
func isHostedBlock(block rawjson.Object) bool {
	kind := block.Get("type").Unescape()
	return strings.HasSuffix(kind, "_tool_use") || strings.HasSuffix(kind, "_tool_result") || kind == "mcp_tool_listing"
}

func getHostedToolName(block rawjson.Object) string {
	if block.Get("type") == `"server_tool_use"` {
		return block.Get("name").Unescape()
	}
	name, _, _ := strings.Cut(block.Get("type").Unescape(), "_tool_")
	return name
}
