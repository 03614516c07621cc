package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/controllers"
	"github.com/poolpatch/poolpatch/internal/metrics"
	"github.com/poolpatch/poolpatch/internal/preflight"
	"github.com/poolpatch/poolpatch/internal/version"
	"github.com/poolpatch/poolpatch/internal/webhook"
)

// gcPercent is below Go's 100, which lets the heap grow to twice what is in use.
// The operator is idle for most of its life, so memory costs more than collecting does.
const gcPercent = 40

// operate runs the operator until ctx ends.
func operate(ctx context.Context, opts *options) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("found no cluster to work on; set KUBECONFIG or --kubeconfig: %w", err)
	}
	config.UserAgent = "poolpatch/" + version.String()
	log := zap.New(zap.UseFlagOptions(&opts.log))
	ctrl.SetLogger(log)
	klog.SetLogger(log)

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if err := preflight.CheckCRD(ctx, config, opts.api.Group); err != nil {
		return err
	}
	opts.ownNamespace = cmp.Or(opts.ownNamespace, podNamespace(), "poolpatch-system")
	managerOptions, err := newManagerOptions(opts)
	if err != nil {
		return err
	}
	var certificates *webhook.Certificates
	if opts.webhookAddress != off {
		if certificates, err = configureWebhook(&managerOptions, opts); err != nil {
			return err
		}
	}
	manager, err := ctrl.NewManager(config, managerOptions)
	if err != nil {
		return err
	}
	if certificates != nil {
		cleanUp, err := setUpWebhook(ctx, manager, certificates)
		if err != nil {
			return err
		}
		defer cleanUp()
	}
	if err := errors.Join(
		controllers.Setup(ctx, manager),
		manager.AddHealthzCheck("ping", healthz.Ping),
		manager.AddReadyzCheck("cache", cacheSynced(manager)),
	); err != nil {
		return err
	}
	log.Info("Starting", "version", version.String(), "cluster", config.Host, "namespaces", opts.namespaces)
	return manager.Start(ctx)
}

// For leader election:
//
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=poolpatch-system,resources=leases,verbs=get;create;update
// +kubebuilder:rbac:groups="",namespace=poolpatch-system,resources=events,verbs=create;patch

func newManagerOptions(opts *options) (ctrl.Options, error) {
	scheme := runtime.NewScheme()
	v1alpha1.AddToSchemeAs(scheme, opts.api)
	if err := clientgoscheme.AddToScheme(scheme); err != nil {
		return ctrl.Options{}, err
	}
	cacheOptions, err := controllers.CacheOptions(opts.namespaces)
	if err != nil {
		return ctrl.Options{}, err
	}
	serving := metricsserver.Options{BindAddress: opts.metricsAddress, SecureServing: opts.metricsSecure, TLSOpts: []func(*tls.Config){http1Only}}
	if opts.metricsSecure {
		serving.FilterProvider = metrics.Guard
	}
	return ctrl.Options{
		Scheme:                  scheme,
		Cache:                   cacheOptions,
		Metrics:                 serving,
		HealthProbeBindAddress:  opts.probeAddress,
		PprofBindAddress:        opts.pprofAddress,
		LeaderElection:          opts.leaderElect,
		LeaderElectionID:        opts.leaseName,
		LeaderElectionNamespace: opts.ownNamespace,
		// Safe because the process ends as soon as the manager has stopped.
		LeaderElectionReleaseOnCancel: true,
		// Less than a pod's 30 seconds, to leave time for releasing the lease.
		GracefulShutdownTimeout: new(20 * time.Second),
	}, nil
}

// podNamespace returns "" outside a pod.
func podNamespace() string {
	namespace, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	return string(namespace)
}

func cacheSynced(manager ctrl.Manager) healthz.Checker {
	return func(request *http.Request) error {
		if !manager.GetCache().WaitForCacheSync(request.Context()) {
			return errors.New("the cache has not been filled yet")
		}
		return nil
	}
}
