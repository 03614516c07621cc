package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/poolpatch/poolpatch/controllers"
	"github.com/poolpatch/poolpatch/internal/webhook"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// configureWebhook adds to the manager's options what the webhook needs.
func configureWebhook(options *ctrl.Options, opts *options) (*webhook.Certificates, error) {
	host, portText, splitErr := net.SplitHostPort(opts.webhookAddress)
	port, err := strconv.Atoi(portText)
	if splitErr != nil || err != nil || port <= 0 {
		return nil, fmt.Errorf("--webhook-bind-address must be like :9443, or 0 for off, not %q", opts.webhookAddress)
	}
	certificates := &webhook.Certificates{Key: client.ObjectKey{Namespace: opts.ownNamespace, Name: opts.webhookName}}
	options.Cache.ByObject[&corev1.Secret{}] = certificates.CacheOptions()
	options.WebhookServer = webhookserver.NewServer(webhookserver.Options{
		Host: host, Port: port,
		TLSOpts: []func(*tls.Config){http1Only, func(config *tls.Config) { config.GetCertificate = certificates.Get }},
	})
	return certificates, nil
}

func setUpWebhook(ctx context.Context, manager ctrl.Manager, certificates *webhook.Certificates) (cleanUp func(), err error) {
	if cleanUp, err = certificates.Setup(ctx, manager); err != nil {
		return nil, err
	}
	nodes := func(ctx context.Context) ([]topology.Node, error) {
		return controllers.ListNodes(ctx, manager.GetCache())
	}
	// The check makes a TLS handshake, so it also waits for the certificate.
	return cleanUp, errors.Join(webhook.Setup(manager, nodes), manager.AddReadyzCheck("webhook", manager.GetWebhookServer().StartedChecker()))
}

// http1Only closes off HTTP/2's rapid-reset attacks, which need no credentials.
func http1Only(config *tls.Config) { config.NextProtos = []string{"http/1.1"} }
