//go:build agents && linux

package agents_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/test/check"
)

func readFile(path string) string { return string(check.Must(os.ReadFile(path))) }

// formatRow returns the agent's row of the manual's table, from what the suite runs.
func (a agent) formatRow() string {
	version := gjson.Get(readFile("package.json"), "dependencies."+gjson.Escape(a.npmPackage)).Str
	interception := "Injected variables"
	if a.setting != "" {
		interception = "[A setting](#settings)"
	}
	var models []string
	for _, second := range a.listTargets() {
		models = append(models, "`"+second.model+"`")
	}
	fallbacks := strings.Join(models, ", ")
	if a.mayDropHostedTools {
		fallbacks += ", with `mayDrop: [HostedTools]`"
	}
	return fmt.Sprintf("| %s | `%s` %s | %s | %s |\n", a.name, a.npmPackage, version, interception, fallbacks)
}

func TestManual_TableMatchesSuite(t *testing.T) {
	table := "| Agent | Version tried | Intercepted by | Falls back to |\n|---|---|---|---|\n"
	for _, a := range agents {
		table += a.formatRow()
	}
	if !strings.Contains(readFile("../../docs/agents.md"), table+"\n") {
		t.Errorf("docs/agents.md must contain this table:\n%s", table)
	}
}

func TestManual_SettingsMatchSuite(t *testing.T) {
	manual := strings.ReplaceAll(readFile("../../docs/agents.md"), "\\\n  ", "")
	var appSources strings.Builder
	for _, path := range check.Must(filepath.Glob("apps/*.js")) {
		appSources.WriteString(readFile(path))
	}
	for _, a := range agents {
		if !strings.Contains(manual, a.setting) || !strings.Contains(a.command+appSources.String(), a.setting) {
			t.Errorf("%s: docs/agents.md and the agent's command or app must both contain %s", a.name, a.setting)
		}
	}
}
