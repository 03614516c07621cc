package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/render"
)

const (
	siteLabel = "example.com/site"
	// width is how many requests the bare client has in flight.
	width = 16
)

// fleet is a set whose pools each have a term and an image patch.
type fleet struct {
	*bench
	set *v1alpha1.YurtAppSet
}

func (b *bench) newFleet(namespace, name string, pools int) *fleet {
	set := &v1alpha1.YurtAppSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	set.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
	set.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
	for i := range pools {
		pool := v1alpha1.Pool{Name: fmt.Sprintf("site-%04d", i), Replicas: new(int32(1)), Patch: imagePatch(i, 0)}
		pool.NodeSelectorTerm.MatchExpressions = []corev1.NodeSelectorRequirement{{Key: siteLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{pool.Name}}}
		set.Spec.Topology.Pools = append(set.Spec.Topology.Pools, pool)
	}
	set.Spec.WorkloadTemplate.DeploymentTemplate = template(0)
	return &fleet{b, set}
}

func template(release int) *runtime.RawExtension {
	return &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"example.com/app:1",`+
		`"env":[{"name":"RELEASE","value":"%d"}],"ports":[{"containerPort":8080}],"resources":{"requests":{"cpu":"10m","memory":"16Mi"}}}]}}}}`, release)}
}

func imagePatch(pool, tag int) *runtime.RawExtension {
	return &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"example.com/app-%d:%d"}]}}}}`, pool, tag)}
}

func (f *fleet) create() error { return f.cluster.Client.Create(f.ctx, f.set.DeepCopy()) }

// edit replaces one value of the stored set.
func (f *fleet) edit(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	stored := &metav1.PartialObjectMetadata{TypeMeta: f.set.TypeMeta, ObjectMeta: f.set.ObjectMeta}
	return f.cluster.Client.Patch(f.ctx, stored, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"add","path":%q,"value":%s}]`, path, data)))
}

func (f *fleet) release(number int) func() error {
	return func() error { return f.edit("/spec/workloadTemplate/deploymentTemplate", template(number)) }
}

// timing is how long a change took to reach the workloads.
type timing struct {
	// total runs from sending the change. stored is the part of that until the API server had answered.
	total, stored float64
}

// timed makes a change, and waits until a watch has seen so many writes of the set's workloads.
func (f *fleet) timed(writes int, change func() error) timing {
	ctx, cancel := context.WithTimeout(f.ctx, 10*time.Minute)
	defer cancel()
	deployments := must(metadata.NewForConfig(f.cluster.Config)).Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).Namespace(f.set.Namespace)
	selector := names.SetLabel + "=" + f.set.Name
	// The API server ends a watch that falls behind.
	watcher := must(watchtools.NewRetryWatcherWithContext(ctx, must(deployments.List(ctx, metav1.ListOptions{LabelSelector: selector, Limit: 1})).ResourceVersion,
		&cache.ListWatch{WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selector
			return deployments.Watch(ctx, options)
		}}))
	defer watcher.Stop()

	start, stored := time.Now(), make(chan float64, 1)
	var changeErr error
	go func() {
		if changeErr = change(); changeErr != nil {
			cancel()
		}
		stored <- time.Since(start).Seconds()
	}()
	for range writes {
		if event, open := <-watcher.ResultChan(); !open || event.Type == watch.Error {
			<-stored
			check(errors.Join(changeErr, errors.New("the watch ended before every workload was written")))
		}
	}
	result := timing{time.Since(start).Seconds(), <-stored}
	check(changeErr)
	return result
}

// bare returns a change that applies the fleet's Deployments as the operator's own
// user, with nothing else to do: they are rendered beforehand, and no answer is decoded.
func (f *fleet) bare(release int) func() error {
	set := f.set.DeepCopy()
	set.UID, set.Spec.WorkloadTemplate.DeploymentTemplate = "00000000-0000-0000-0000-000000000000", template(release)
	pools := render.Render(render.Input{Set: set}).Pools
	config := must(clientcmd.BuildConfigFromFlags("", f.cluster.OperatorKubeconfig()))
	config.QPS, config.AcceptContentTypes = -1, runtime.ContentTypeProtobuf
	apps := must(kubernetes.NewForConfig(config)).AppsV1().RESTClient()
	return func() error {
		return inParallel(len(pools), func(i int) error {
			return apps.Patch(types.ApplyPatchType).Namespace(set.Namespace).Resource("deployments").Name(pools[i].Workload.Name).
				Param("fieldManager", "bare").Param("force", "true").Body(pools[i].Workload.JSON).Do(f.ctx).Error()
		})
	}
}

func inParallel(count int, work func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(width)
	for i := range count {
		group.Go(func() error { return work(i) })
	}
	return group.Wait()
}
