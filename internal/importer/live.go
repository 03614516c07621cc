package importer

import (
	"maps"
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

// serverDefaults are the values that the API server gives again if they are left out.
var serverDefaults = map[reflect.Type]overlay.Object{
	reflect.TypeFor[appsv1.DeploymentSpec](): {
		"progressDeadlineSeconds": int64(600), "revisionHistoryLimit": int64(10),
		"strategy": overlay.Object{"type": "RollingUpdate", "rollingUpdate": overlay.Object{"maxSurge": "25%", "maxUnavailable": "25%"}},
	},
	reflect.TypeFor[appsv1.StatefulSetSpec](): {
		"podManagementPolicy": "OrderedReady", "revisionHistoryLimit": int64(10),
		"persistentVolumeClaimRetentionPolicy": overlay.Object{"whenDeleted": "Retain", "whenScaled": "Retain"},
		"updateStrategy":                       overlay.Object{"type": "RollingUpdate", "rollingUpdate": overlay.Object{"partition": int64(0)}},
	},
	reflect.TypeFor[appsv1.DaemonSetSpec](): {"revisionHistoryLimit": int64(10)},
	reflect.TypeFor[corev1.PodSpec](): {
		"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
		"securityContext": overlay.Object{}, "terminationGracePeriodSeconds": int64(30),
	},
	reflect.TypeFor[corev1.Container](): {
		"resources": overlay.Object{}, "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
	},
	reflect.TypeFor[corev1.Probe](): {
		"failureThreshold": int64(3), "periodSeconds": int64(10), "successThreshold": int64(1), "timeoutSeconds": int64(1),
	},
}

// Annotations that belong to the tool that wrote them, and not to the application.
var toolAnnotations = []string{"kubectl.kubernetes.io/restartedAt", "meta.helm.sh/", "deprecated.daemonset.", "apps.openyurt.io/", "argocd.argoproj.io/tracking-id"}

// dropWhatTheClusterAdded makes a workload that was read from a cluster look like one that somebody wrote.
func dropWhatTheClusterAdded(t *schema.Type, content overlay.Object) {
	t.Walk(content, func(t *schema.Type, _ schema.Path, value any) {
		object, _ := value.(overlay.Object)
		for field, fallback := range serverDefaults[t.Go] {
			if reflect.DeepEqual(object[field], fallback) {
				delete(object, field)
			}
		}
	})
	for _, path := range [][]string{{"metadata", "annotations"}, {"spec", "template", "metadata", "annotations"}} {
		for _, prefix := range toolAnnotations {
			maps.DeleteFunc(overlay.Lookup(content, path...), func(key string, _ any) bool { return strings.HasPrefix(key, prefix) })
		}
		overlay.Prune(content, path...)
	}
	// Flux would take the workloads for its own, and prune them.
	maps.DeleteFunc(overlay.Lookup(content, "metadata", "labels"), func(key string, _ any) bool { return strings.Contains(key, ".toolkit.fluxcd.io/") })
	delete(overlay.Lookup(content, "metadata"), "finalizers")
}
