//go:build pod

package main

import "errors"

// In a pod the controller compiles the policy. Leaving out the Kubernetes types and YAML saves every
// pod a sixth of its sidecar's idle memory.
func compilePolicy([]byte, string) ([]byte, error) {
	return nil, errors.New("the sidecar in the image takes only --config: for --policy, use the binary from a release or from `go install`")
}
