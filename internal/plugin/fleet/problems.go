package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/llm-resilience/operator/internal/plugin/terminal"
	"github.com/llm-resilience/operator/internal/sidecar/classify"
)

// Problem is an issue that needs an operator's action, and the pods that have it.
type Problem struct {
	Message string   `json:"message"`
	Pods    []string `json:"pods"`
}

// CollectProblems collects the problems of all sidecars.
func CollectProblems(sidecars []Sidecar) []Problem {
	pods := map[string][]string{}
	for _, sidecar := range sidecars {
		for _, message := range slices.Compact(slices.Sorted(slices.Values(sidecar.listProblems()))) {
			pods[message] = append(pods[message], sidecar.Pod)
		}
	}
	problems := []Problem{}
	for _, message := range slices.Sorted(maps.Keys(pods)) {
		problems = append(problems, Problem{Message: message, Pods: pods[message]})
	}
	return problems
}

func (s Sidecar) listProblems() []string {
	if apierrors.IsForbidden(s.Err) {
		return []string{"Not read: you need the right to get pods/proxy"}
	}
	if s.Err != nil {
		return []string{"Not read: " + s.Err.Error()}
	}
	var messages []string
	if s.Status.ConfigError != "" {
		messages = append(messages, "An older config is in force: "+s.Status.ConfigError)
	}
	for _, unavailable := range s.Status.Unavailable {
		messages = append(messages, fmt.Sprintf("Provider %s is unavailable: %s", unavailable.Provider, unavailable.Reason))
	}
	for _, assumption := range s.Status.Assumptions {
		if assumption.KeyMismatch != "" {
			messages = append(messages, fmt.Sprintf("Calls to %s are rejected: the app declares no base URL, and its key is %s", assumption.Host, assumption.KeyMismatch))
		}
	}
	for _, failure := range s.Status.KeyFailures {
		description := map[classify.Class]string{classify.Auth: "was rejected", classify.Quota: "is out of quota"}[failure.Class]
		messages = append(messages, fmt.Sprintf("A key for %s %s", failure.Provider, cmp.Or(description, "failed")))
	}
	return messages
}

// RenderProblems writes one line for each.
func RenderProblems(w *terminal.Writer, problems []Problem) {
	for _, problem := range problems {
		location := problem.Pods[0]
		if len(problem.Pods) > 1 {
			location = terminal.FormatCount(len(problem.Pods), "pod")
		}
		w.WriteField(terminal.Bad, "Problem", "%s (%s)", problem.Message, location)
	}
}
