package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// connection is kubectl's flags for reaching a cluster, and ours for the API group.
type connection struct {
	*genericclioptions.ConfigFlags
	// api is empty unless --api-group was given.
	api      schema.GroupVersion
	warnings func() io.Writer
}

func newConnection(root *cobra.Command) *connection {
	c := &connection{ConfigFlags: genericclioptions.NewConfigFlags(true), warnings: root.ErrOrStderr}
	c.AddFlags(root.PersistentFlags())
	root.PersistentFlags().Func("api-group", "The API `group` of the sets: apps.openyurt.io or apps.poolpatch.dev. By default, the one that is served", func(group string) (err error) {
		c.api, err = v1alpha1.InGroup(group)
		return err
	})
	return c
}

// namespace is where kubectl apply would put an object. It works with no kubeconfig.
func (c *connection) namespace() string {
	if *c.Namespace != "" {
		return *c.Namespace
	}
	if namespace, _, err := c.ToRawKubeConfigLoader().Namespace(); err == nil {
		return namespace
	}
	return "default"
}

func (c *connection) config() (*rest.Config, error) {
	config, err := c.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = -1 // The fan-out is bounded where it is made.
	config.WarningHandler = rest.NewWarningWriter(c.warnings(), rest.WarningWriterOptions{Deduplicate: true})
	return config, nil
}

// client returns a client to which a set is one of the given API.
func (c *connection) client(api schema.GroupVersion) (client.WithWatch, error) {
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	v1alpha1.AddToSchemeAs(scheme, api)
	if err := clientgoscheme.AddToScheme(scheme); err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

// discovery is not kubectl's cached one, which may predate the CRD.
func (c *connection) discovery() (*discovery.DiscoveryClient, error) {
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	return discovery.NewDiscoveryClientForConfig(config)
}

// serves reports whether the cluster has YurtAppSets in one group and version.
func (c *connection) serves(api schema.GroupVersion) (bool, error) {
	server, err := c.discovery()
	if err != nil {
		return false, err
	}
	resources, err := server.ServerResourcesForGroupVersion(api.String())
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil && slices.ContainsFunc(resources.APIResources, func(r metav1.APIResource) bool { return r.Kind == v1alpha1.Kind }), err
}

// hasOpenYurt reports whether the CRD of our default group is current OpenYurt's, which also serves v1alpha1.
func (c *connection) hasOpenYurt() (bool, error) {
	return c.serves(schema.GroupVersion{Group: v1alpha1.GroupVersion.Group, Version: "v1beta1"})
}

var errNoCRD = errors.New("this cluster has no YurtAppSets of poolpatch's: the CRD is not installed")

// servedAPIs returns the groups in which sets are to be looked for, or errNoCRD.
func (c *connection) servedAPIs() ([]schema.GroupVersion, error) {
	openYurt, err := c.hasOpenYurt()
	if err != nil {
		return nil, err
	}
	var served []schema.GroupVersion
	for _, api := range []schema.GroupVersion{v1alpha1.SideBySide, v1alpha1.GroupVersion} {
		if !c.api.Empty() && api != c.api || openYurt && api == v1alpha1.GroupVersion {
			continue
		}
		if serves, err := c.serves(api); err != nil {
			return nil, err
		} else if serves {
			served = append(served, api)
		}
	}
	if served == nil {
		return nil, errNoCRD
	}
	return served, nil
}

// apiForNewSets returns the API that is served or, before poolpatch is installed, the one that it could serve.
func (c *connection) apiForNewSets() (schema.GroupVersion, error) {
	served, err := c.servedAPIs()
	if err == nil {
		return served[0], nil
	} else if !errors.Is(err, errNoCRD) {
		return schema.GroupVersion{}, err
	}
	openYurt, err := c.hasOpenYurt()
	if openYurt {
		return cmp.Or(c.api, v1alpha1.SideBySide), err
	}
	return cmp.Or(c.api, v1alpha1.GroupVersion), err
}

// nodesFor lists the nodes, if the set's pools depend on them. Other sets ask for no right to read nodes.
func nodesFor(ctx context.Context, c client.Reader, set *v1alpha1.YurtAppSet) ([]topology.Node, error) {
	if set.Spec.Topology.Discovery == nil {
		return nil, nil
	}
	list := metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if err := c.List(ctx, &list, client.HasLabels{set.Spec.Topology.Discovery.LabelKey}); err != nil {
		return nil, fmt.Errorf("listing nodes, to discover the pools: %w", err)
	}
	nodes := make([]topology.Node, len(list.Items))
	for i := range list.Items {
		nodes[i] = topology.Node{Name: list.Items[i].Name, Labels: list.Items[i].Labels}
	}
	return nodes, nil
}
