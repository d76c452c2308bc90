package inject

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/llm-resilience/operator/internal/webhook/patch"
)

// app is a container whose calls go through the sidecar, with what a webhook can know of its
// environment: the entries of env, and only the names of the objects behind envFrom.
type app struct {
	// path is the JSON pointer to the container's env.
	path      string
	container *corev1.Container
	// indices lists, for each name, its indices in env.
	indices map[string][]int
}

func newApp(path string, container *corev1.Container) *app {
	indices := map[string][]int{}
	for i, variable := range container.Env {
		indices[variable.Name] = append(indices[variable.Name], i)
	}
	return &app{path: path, container: container, indices: indices}
}

// findIndex finds the entry of env that gives name its value for the entries from end on.
func (a *app) findIndex(name string, end int) (index int, ok bool) {
	earlier, _ := slices.BinarySearch(a.indices[name], end)
	if earlier == 0 {
		return 0, false
	}
	return a.indices[name][earlier-1], true
}

// declares reports whether env has an entry of that name.
func (a *app) declares(name string) bool { return len(a.indices[name]) > 0 }

// mayDefine reports whether env or envFrom could set the variable.
func (a *app) mayDefine(name string) bool { return a.declares(name) || len(a.listSources(name)) > 0 }

// getLiteral returns the variable's value, if env has it as a literal.
func (a *app) getLiteral(name string) (value string, ok bool) {
	i, ok := a.findIndex(name, len(a.container.Env))
	if !ok || a.container.Env[i].ValueFrom != nil {
		return "", false
	}
	return a.container.Env[i].Value, true
}

// listSources lists each envFrom source that might define the variable. The last that exists wins.
func (a *app) listSources(name string) []corev1.EnvVar {
	var candidates []corev1.EnvVar
	for _, from := range a.container.EnvFrom {
		key, ok := strings.CutPrefix(name, from.Prefix)
		if !ok || key == "" {
			continue
		}
		var source corev1.EnvVarSource
		switch {
		case from.ConfigMapRef != nil:
			source.ConfigMapKeyRef = &corev1.ConfigMapKeySelector{LocalObjectReference: from.ConfigMapRef.LocalObjectReference, Key: key, Optional: new(true)}
		case from.SecretRef != nil:
			source.SecretKeyRef = &corev1.SecretKeySelector{LocalObjectReference: from.SecretRef.LocalObjectReference, Key: key, Optional: new(true)}
		default:
			continue
		}
		candidates = append(candidates, corev1.EnvVar{ValueFrom: &source})
	}
	return candidates
}

// setEnv sets variables at their current index, so that later references to them still resolve. One that
// is new, or that extends a value which only the kubelet knows, goes to the end.
func (a *app) setEnv(p *patch.Patch, variables []corev1.EnvVar) {
	env := a.container.Env
	var appended []corev1.EnvVar
	for _, variable := range variables {
		i, ok := a.findIndex(variable.Name, len(env))
		if ok && (env[i].ValueFrom == nil || !strings.Contains(variable.Value, "$("+variable.Name+")")) {
			p.Replace(a.path, i, variable)
		} else {
			appended = append(appended, variable)
		}
	}
	patch.Insert(p, a.path, env, len(env), appended...)
}
