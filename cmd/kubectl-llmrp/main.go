// Command kubectl-llmrp is the kubectl plugin that explains, observes and drills policies.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl does
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/llm-resilience/operator/internal/plugin"
)

func main() {
	// client-go logs the errors that it also returns, such as a read cut short by a drill's end.
	klog.SetLogger(logr.Discard())
	rest.SetDefaultWarningHandler(rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true}))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets a drill clean up; a second ends the program.
	context.AfterFunc(ctx, stop)
	if err := plugin.NewCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
