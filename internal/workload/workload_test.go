package workload_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/internal/workload"
)

func TestHealth(t *testing.T) {
	deployment, statefulSet := func() client.Object { return &appsv1.Deployment{} }, func() client.Object { return &appsv1.StatefulSet{} }
	const deadline = "conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]"
	for _, c := range []struct {
		name                  string
		kind                  func() client.Object
		spec, status, waiting string
		timedOut              bool
	}{
		{name: "all pods updated and available", kind: deployment, status: "observedGeneration: 2, replicas: 3, updatedReplicas: 3, availableReplicas: 3"},
		{name: "health of an older generation counts for nothing", kind: deployment,
			status:  "observedGeneration: 1, replicas: 3, updatedReplicas: 3, availableReplicas: 3, " + deadline,
			waiting: "its controller has not yet seen the latest change"},
		{name: "old pods do not stand in for new ones", kind: deployment,
			status: "observedGeneration: 2, replicas: 4, updatedReplicas: 3, availableReplicas: 3", waiting: "1 of 4 pods are not available, and old ones still stand in for the new"},
		{name: "surplus pods must stop", kind: deployment,
			status: "observedGeneration: 2, replicas: 4, updatedReplicas: 4, availableReplicas: 4", waiting: "1 of 4 pods have yet to stop"},
		{name: "ready is not yet available", kind: deployment,
			status: "observedGeneration: 2, replicas: 3, updatedReplicas: 3, readyReplicas: 3", waiting: "0 of 3 pods are available"},
		{name: "a refusal of pods is passed on", kind: deployment,
			status:  "observedGeneration: 2, conditions: [{type: ReplicaFailure, status: 'True', message: over quota}]",
			waiting: "0 of 3 pods are updated; over quota"},
		{name: "a missed deadline", kind: deployment, status: "observedGeneration: 2, " + deadline, waiting: "0 of 3 pods are updated", timedOut: true},
		{name: "a StatefulSet in mid-update", kind: statefulSet,
			status: "observedGeneration: 2, replicas: 3, updatedReplicas: 1, availableReplicas: 3", waiting: "1 of 3 pods are updated"},
		{name: "pods below a partition need no update", kind: statefulSet, spec: "updateStrategy: {rollingUpdate: {partition: 2}}",
			status: "observedGeneration: 2, replicas: 3, updatedReplicas: 1, availableReplicas: 3"},
		{name: "with OnDelete no pod does", kind: statefulSet, spec: "updateStrategy: {type: OnDelete}",
			status: "observedGeneration: 2, replicas: 3, availableReplicas: 3"},
	} {
		object := c.kind()
		if err := yaml.UnmarshalStrict([]byte("{metadata: {generation: 2}, spec: {replicas: 3, "+c.spec+"}, status: {"+c.status+"}}"), object); err != nil {
			t.Fatal(err)
		}
		if got := workload.StateOf(object); got.Waiting != c.waiting || got.TimedOut != c.timedOut {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}
