// Command fakeprovider serves a scriptable fake LLM provider.
//
//	fakeprovider --name primary --listen 127.0.0.1:9000
//	curl -X PUT 127.0.0.1:9000/fake/script -d '{"steps":[{"status":500}],"default":{"error":"Overloaded"}}'
//	curl 127.0.0.1:9000/fake/requests
//	curl -X POST 127.0.0.1:9000/fake/reset
//
// Once it listens it logs {"msg":"serving","listen":ADDRESS} on standard error.
package main

import (
	"context"
	"flag"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/llm-resilience/operator/test/fakeprovider"
)

func main() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	if err := run(); err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

func run() error {
	var (
		options fakeprovider.Options
		bench   fakeprovider.Bench
		scripts []fakeprovider.Script
	)
	listen := flag.String("listen", "127.0.0.1:0", "address to serve on")
	cert := flag.String("tls-cert", "", "certificate file; turns on TLS and HTTP/2")
	key := flag.String("tls-key", "", "private key file of the certificate")
	flag.StringVar(&options.Name, "name", "fake", "name that appears in the default response")
	flag.BoolVar(&options.Compatible, "compatible", false, "be as lenient as an OpenAI-compatible server")
	flag.IntVar(&options.MaxOutputTokens, "max-output-tokens", 0, "reject requests that allow more output")
	flag.IntVar(&options.Record, "record", 1000, "how many of the latest requests to keep; -1 for none")
	flag.Func("key", "API key to accept; may be repeated (default: any)", func(key string) error {
		options.Keys = append(options.Keys, key)
		return nil
	})
	flag.Func("script", "script to start with, as JSON; may be repeated for several models", func(text string) error {
		script, err := fakeprovider.ReadScript(strings.NewReader(text))
		scripts = append(scripts, script)
		return err
	})
	benchmark := flag.Bool("bench", false, "respond with prepared bytes, with no checks, scripts or records")
	flag.IntVar(&bench.Tokens, "bench-tokens", 200, "token events per stream")
	flag.IntVar(&bench.Flush, "bench-flush", 10, "token events per flush")
	flag.DurationVar(&bench.Interval, "bench-interval", 0, "pause between flushes")
	flag.Parse()

	provider := fakeprovider.New(options)
	for _, script := range scripts {
		provider.Load(script)
	}
	handler := provider.WithControl()
	if *benchmark {
		handler = bench.Handler()
	}
	return serve(handler, *listen, *cert, *key)
}

func serve(handler http.Handler, address, cert, key string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	slog.Info("serving", "listen", listener.Addr().String())
	if cert != "" {
		err = server.ServeTLS(listener, cert, key)
	} else {
		err = server.Serve(listener)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}
