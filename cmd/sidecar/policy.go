//go:build !pod

package main

import "github.com/llm-resilience/operator/internal/policy"

func compilePolicy(file []byte, name string) ([]byte, error) {
	cfg, err := policy.Load(file, name)
	if err != nil {
		return nil, err
	}
	return cfg.Marshal()
}
