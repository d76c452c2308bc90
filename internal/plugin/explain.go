package plugin

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/llm-resilience/operator/internal/plugin/explain"
	"github.com/llm-resilience/operator/internal/policy"
	"github.com/llm-resilience/operator/internal/policy/manifest"
)

func (o *options) newExplainCommand() *cobra.Command {
	var files []string
	command := &cobra.Command{
		Use:   "explain -f FILE [POLICY]",
		Short: "Validate a policy offline, and draw its chains",
		Long: "Validates the policies in a file as the cluster would, and draws each chain with\n" +
			"its effective settings and its worst case. It needs no cluster.",
		Example: "  kubectl llmrp explain -f policy.yaml\n  kubectl get llmrp agents -o yaml | kubectl llmrp explain -f -",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var reports reportList
			for _, name := range files {
				file, err := readFile(name, command.InOrStdin())
				if err != nil {
					return err
				}
				configs, err := policy.LoadAll(file, getOptionalArg(args))
				if err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				for _, config := range configs {
					reports.Items = append(reports.Items, explain.New(config))
				}
			}
			return o.output.print(command.OutOrStdout(), reports)
		},
	}
	command.Flags().StringArrayVarP(&files, "filename", "f", nil, "A YAML or JSON file, or - for standard input")
	cobra.CheckErr(command.MarkFlagRequired("filename"))
	return command
}

// readFile reads at most one byte more than manifest.MaxSize.
func readFile(name string, input io.Reader) ([]byte, error) {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	return io.ReadAll(io.LimitReader(input, manifest.MaxSize+1))
}
