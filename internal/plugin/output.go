package plugin

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/llm-resilience/operator/internal/plugin/terminal"
)

// Report is what a command prints: as text, or as its JSON encoding.
type Report interface {
	Render(*terminal.Writer)
}

// reportList is a report on each of several policies.
type reportList struct {
	Items []Report `json:"items"`
}

func (l reportList) Render(w *terminal.Writer) {
	if len(l.Items) == 0 {
		w.WriteLine(terminal.Plain, "No policies found.")
	}
	for _, item := range l.Items {
		w.WriteBlankLine()
		item.Render(w)
	}
}

type output struct{ format, color string }

func (o *output) addFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&o.format, "output", "o", "text", "Output format: text or json")
	flags.StringVar(&o.color, "color", "auto", "When to use color: auto, always or never")
}

func (o *output) validate() error {
	if !slices.Contains([]string{"text", "json"}, o.format) {
		return fmt.Errorf("--output is %q: use text or json", o.format)
	}
	if !slices.Contains([]string{"auto", "always", "never"}, o.color) {
		return fmt.Errorf("--color is %q: use auto, always or never", o.color)
	}
	return nil
}

func (o *output) isText() bool { return o.format == "text" }

// renderText renders a report as it should look on out.
func (o *output) renderText(out io.Writer, render func(*terminal.Writer)) string {
	w := terminal.Writer{Color: o.color == "always" || o.color == "auto" && printers.AllowsColorOutput(out)}
	render(&w)
	return w.String()
}

func (o *output) print(w io.Writer, report Report) error {
	if o.isText() {
		_, err := io.WriteString(w, o.renderText(w, report.Render))
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}
