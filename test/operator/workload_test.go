package operator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/llm-resilience/operator/test/check"
)

// baseURLEnv declares a base URL, without which applying the workload prints a warning.
const baseURLEnv = `, env: [{name: OPENAI_BASE_URL, value: "https://llm.test/v1"}]`

const podSpec = `spec: {containers: [{name: agent, image: agent` + baseURLEnv + `}], restartPolicy: %s}`

// formatWorkload takes the annotations of the workload and of its pod template.
func formatWorkload(kind, own, template string) string {
	head := fmt.Sprintf("kind: %s, metadata: {name: agent, annotations: %s}", kind, own)
	if kind == "Job" || kind == "CronJob" {
		metadata := "metadata: {annotations: " + template + "}, "
		if template == "{}" {
			metadata = ""
		}
		spec := "{template: {" + metadata + fmt.Sprintf(podSpec, "Never") + "}}"
		if kind == "CronJob" {
			spec = `{schedule: "@daily", jobTemplate: {spec: ` + spec + "}}"
		}
		return "{apiVersion: batch/v1, " + head + ", spec: " + spec + "}"
	}
	return fmt.Sprintf("{apiVersion: apps/v1, %s, spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}, annotations: %s}, %s}}}",
		head, template, fmt.Sprintf(podSpec, "Always"))
}

// getTemplateAnnotations returns them as JSON, or nothing.
func (f *fixture) getTemplateAnnotations(kind string) string {
	f.t.Helper()
	return f.kubectl("get", kind, "agent", "-o", "jsonpath={.spec..template.metadata.annotations}")
}

func formatCopiedAnnotations(policy string) string {
	return fmt.Sprintf(`{"llmresilience.dev/copied-policy":%q,"llmresilience.dev/policy":%[1]q}`, policy)
}

func TestAnnotation_IsCopiedChangedAndRemoved(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "CronJob"} {
		t.Run(kind, func(t *testing.T) {
			f := newFixture(t)
			f.apply(formatPolicy(plainSpec) + "\n---\n" + formatWorkload(kind, "{}", "{}"))
			if output := f.kubectl("annotate", kind, "agent", "llmresilience.dev/policy=agents"); strings.Contains(output, "Warning") {
				t.Error(output)
			}
			check.NoError(t, check.Equal(f.getTemplateAnnotations(kind), formatCopiedAnnotations("agents")))

			check.NoError(t, check.Contains(f.kubectl("annotate", kind, "agent", "--overwrite", "llmresilience.dev/policy=other"),
				"Warning: its pods will be rejected", `no LLMResiliencePolicy "other"`))
			check.NoError(t, check.Equal(f.getTemplateAnnotations(kind), formatCopiedAnnotations("other")))

			check.NoError(t, check.Contains(f.kubectl("annotate", kind, "agent", "llmresilience.dev/policy-"), "Warning", `no longer follow the policy "other"`))
			check.NoError(t, check.Equal(f.getTemplateAnnotations(kind), ""))
		})
	}
}

func TestAnnotation_IsCopiedToJobOnCreationOnly(t *testing.T) {
	f := newFixture(t)
	f.apply(formatWorkload("Job", annotated, "{}"))
	check.NoError(t, check.Equal(f.getTemplateAnnotations("Job"), formatCopiedAnnotations("agents")))
	f.kubectl("annotate", "job", "agent", "llmresilience.dev/policy-")

	f.kubectl("delete", "job", "agent")
	f.apply(formatWorkload("Job", "{}", "{}"))
	check.NoError(t, check.Contains(f.kubectl("annotate", "job", "agent", "llmresilience.dev/policy=agents"), "Warning", "recreate the Job"))
}

func TestAnnotation_IsKeptByJobOfCronJob(t *testing.T) {
	f := newFixture(t)
	f.apply(formatWorkload("CronJob", annotated, "{}"))
	f.kubectl("create", "job", "agent", "--from=cronjob/agent")
	check.NoError(t, check.Equal(f.getTemplateAnnotations("Job"), formatCopiedAnnotations("agents")))
}

func TestAnnotation_OnTemplateIsPreserved(t *testing.T) {
	f := newFixture(t)
	f.expectManifestRejected(formatWorkload("Deployment", annotated, "{llmresilience.dev/policy: other}"),
		`is "agents" on the Deployment but "other" on its pod template`)
	f.expectManifestRejected(formatWorkload("Deployment", `{llmresilience.dev/policy: ""}`, "{}"), "must be the name of")

	f.apply(formatWorkload("Deployment", annotated, annotated))
	f.kubectl("annotate", "deployment", "agent", "llmresilience.dev/policy-")
	check.NoError(t, check.Equal(f.getTemplateAnnotations("Deployment"), `{"llmresilience.dev/policy":"agents"}`))
}

func TestAnnotation_FollowsClientAndServerSideApply(t *testing.T) {
	for _, kind := range []string{"Deployment", "CronJob"} {
		for _, side := range []string{"--server-side=false", "--server-side=true"} {
			t.Run(kind+side, func(t *testing.T) {
				f := newFixture(t)
				apply := func(own, template, expected string) {
					t.Helper()
					f.apply(formatWorkload(kind, own, template), side)
					check.NoError(t, check.Equal(f.getTemplateAnnotations(kind), expected))
				}
				apply(annotated, "{}", formatCopiedAnnotations("agents"))
				apply(annotated, "{}", formatCopiedAnnotations("agents"))
				apply("{}", "{}", "")

				// Moving the annotation to the template in one apply leaves the pods injected.
				apply(annotated, "{}", formatCopiedAnnotations("agents"))
				apply("{}", annotated, `{"llmresilience.dev/policy":"agents"}`)
				apply(annotated, "{}", formatCopiedAnnotations("agents"))
			})
		}
	}
}

func TestAnnotation_ReapplyStartsNoRollout(t *testing.T) {
	f := newFixture(t)
	for range 2 {
		check.NoError(t, check.Equal(f.apply(formatPolicy(plainSpec)+"\n---\n"+formatWorkload("Deployment", annotated, "{}"),
			"--server-side", "-o", "jsonpath={.items[1].metadata.generation}"), "1"))
	}
}

func TestWorkload_WarnsOfPodRejection(t *testing.T) {
	for name, test := range map[string]struct{ own, template, warning string }{
		"missing policy":         {"{}", "{llmresilience.dev/policy: absent}", `no LLMResiliencePolicy "absent"`},
		"bad option":             {annotated, `{llmresilience.dev/ports: "{proxy: 80}"}`, "from 1024 to 65535"},
		"misplaced annotation":   {`{llmresilience.dev/policy: agents, llmresilience.dev/ports: "{}"}`, "{}", "move it to the pod template"},
		"misspelled annotation":  {"{}", "{llmresilience.dev/polcy: agents}", "llmresilience.dev/polcy is unknown"},
		"misspelled on workload": {"{llmresilience.dev/polcy: agents}", "{}", "llmresilience.dev/polcy is unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.apply(formatPolicy(plainSpec))
			// The warning webhook has a short timeout and fails open.
			f.waitUntil("the warning", func() error {
				return check.Contains(f.apply(formatWorkload("Deployment", test.own, test.template), "--dry-run=server"), "Warning", test.warning)
			})
		})
	}
}

func TestWorkload_WarnsOnceOfAssumedDestination(t *testing.T) {
	f := newFixture(t)
	f.apply(formatPolicy(plainSpec))
	manifest := strings.Replace(formatWorkload("Deployment", annotated, "{}"), baseURLEnv, "", 1)
	f.waitUntil("the warning", func() error {
		output := f.apply(manifest, "--dry-run=server")
		if warningCount := strings.Count(output, "Warning"); warningCount != 1 {
			return fmt.Errorf("%d warnings, expected 1: %s", warningCount, output)
		}
		return check.Contains(output, "assumed to be for openai (api.openai.com)", "Set OPENAI_BASE_URL in env")
	})
}
