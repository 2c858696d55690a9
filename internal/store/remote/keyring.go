package remote

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"golang.org/x/sync/singleflight"
)

// A keyring keeps an account's credentials current. It renews them by reading the settings
// afresh, which also finds those that another program has written to a profile.
type keyring struct {
	options  Options
	current  atomic.Pointer[key]
	accepted atomic.Bool // the server has accepted some, so a refusal is no typing mistake
	renewals singleflight.Group
}

type key struct {
	aws.Credentials
	signer  *v4.Signer // never shared, as it remembers each key id's secret
	renewAt time.Time  // if it can expire
}

// halfway is when credentials are next renewed, so that a renewal that fails or brings the same ones can be tried again.
func halfway(expires time.Time) time.Time {
	return time.Now().Add(max(time.Until(expires)/2, time.Second)).Round(0) // The wall clock runs on while a laptop sleeps.
}

func (k *keyring) take(ctx context.Context, settings aws.Config) error {
	if settings.Credentials == nil {
		return errors.New("no AWS credentials: those that the mount began with are gone")
	}
	credentials, err := settings.Credentials.Retrieve(ctx)
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		// This error may quote the program's output, secret and all.
		return errors.New("no AWS credentials: the profile's credential_process failed, or printed something other than credentials")
	} else if err != nil {
		return fmt.Errorf("no AWS credentials: %s", oneLine(err))
	}
	k.current.Store(&key{credentials, v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true }), halfway(credentials.Expires)})
	return nil
}

func (k *keyring) renew() (any, error) {
	postponed := *k.current.Load()
	postponed.renewAt = halfway(postponed.Expires)
	k.current.Store(&postponed)

	ctx, cancel := context.WithTimeout(context.Background(), k.options.Timeout)
	defer cancel()
	settings, err := loadSettings(ctx, k.options)
	if err != nil {
		return nil, err
	}
	return nil, k.take(ctx, settings)
}

// get waits for a renewal only if the credentials have expired.
func (k *keyring) get(ctx context.Context) (*key, error) {
	now := k.current.Load()
	if !now.Expired() {
		if now.CanExpire && time.Now().After(now.renewAt) {
			k.renewals.DoChan("", k.renew)
		}
		return now, nil
	}
	select {
	case renewal := <-k.renewals.DoChan("", k.renew):
		return k.current.Load(), renewal.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// expire has the next request renew the credentials that a server has refused, and reports whether that could help.
func (k *keyring) expire() bool {
	was := k.current.Load()
	if !k.accepted.Load() || was.Source == config.CredentialsSourceName { // A process's environment stays as it is.
		return false
	}
	expired := *was
	expired.CanExpire, expired.Expires = true, time.Time{}
	k.current.CompareAndSwap(was, &expired)
	return true
}
