package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/logging"

	"github.com/halofs/halofs/internal/option"
)

// An account is an S3 endpoint with the credentials that were given for it.
type account struct {
	endpoint    *url.URL // nil for Amazon's
	region      string
	credentials aws.CredentialsProvider // nil for anonymous access
	signer      *v4.Signer              // never shared, as it remembers each key id's secret
}

// loadAccount reads AWS's environment variables and configuration files.
func loadAccount(ctx context.Context, options Options) (account, error) {
	ctx, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	// The SDK's chain ends at a metadata service. It calls these hooks if it gets
	// that far, and contacts nothing until it is asked for the credentials.
	fromMetadata := false
	settings, err := config.LoadDefaultConfig(ctx,
		config.WithEC2RoleCredentialOptions(func(*ec2rolecreds.Options) { fromMetadata = true }),
		config.WithEndpointCredentialOptions(func(*endpointcreds.Options) { fromMetadata = true }),
		config.WithDefaultsMode(aws.DefaultsModeStandard), // "auto" would ask the metadata service at once.
		config.WithSharedConfigProfile(options.Profile),
		config.WithDefaultRegion("us-east-1"),
		config.WithLogger(logging.Nop{}),
	)
	if err != nil {
		return account{}, fmt.Errorf("AWS configuration: %s", oneLine(err))
	}
	a := account{region: settings.Region}
	if !regionPattern.MatchString(a.region) {
		return account{}, fmt.Errorf("AWS configuration: %q is not a region", a.region)
	}
	if endpoint := cmp.Or(options.Endpoint, configuredEndpoint(ctx, settings)); endpoint != "" {
		if a.endpoint, err = parseEndpoint(endpoint); err != nil {
			return account{}, err
		}
	}
	switch {
	case options.Anonymous:
	case !fromMetadata || options.InstanceRole:
		a.credentials = settings.Credentials
		a.signer = v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
		_, err = a.retrieve(ctx)
	case assumesRole(settings):
		err = option.Errorf("the AWS profile takes its credentials from this machine's role: give --instance-role to allow that")
	}
	return a, err
}

// configuredEndpoint looks in the environment and then in the profile, in each for S3's own setting first.
func configuredEndpoint(ctx context.Context, settings aws.Config) string {
	for _, source := range settings.ConfigSources {
		var endpoint string
		switch source := source.(type) {
		case config.EnvConfig:
			endpoint, _, _ = source.GetServiceBaseEndpoint(ctx, "S3")
			endpoint = cmp.Or(endpoint, source.BaseEndpoint)
		case config.SharedConfig:
			endpoint, _, _ = source.GetServiceBaseEndpoint(ctx, "S3")
			endpoint = cmp.Or(endpoint, source.BaseEndpoint)
		}
		if endpoint != "" {
			return endpoint
		}
	}
	return ""
}

func parseEndpoint(text string) (*url.URL, error) {
	if !IsURL(text) {
		text = "https://" + text
	}
	endpoint, err := parseWebURL(text)
	if err != nil || endpoint.User != nil || endpoint.RawQuery != "" {
		return nil, fmt.Errorf("the endpoint %s must be an http:// or https:// URL with no user and no query", Redact(text))
	}
	return endpoint, nil
}

func assumesRole(settings aws.Config) bool {
	for _, source := range settings.ConfigSources {
		if profile, ok := source.(config.SharedConfig); ok && profile.RoleARN != "" {
			return true
		}
	}
	return false
}

// retrieve returns the credentials, which the SDK caches and renews.
func (a account) retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := a.credentials.Retrieve(ctx)
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		// This error may quote the program's output, secret and all.
		return credentials, errors.New("no AWS credentials: the profile's credential_process failed, or printed something other than credentials")
	}
	if err != nil {
		return credentials, fmt.Errorf("no AWS credentials: %s", oneLine(err))
	}
	return credentials, nil
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }
