package load

import "context"

// etcdRoot logs in as root for each request, since a member forgets its tokens when it restarts.
type etcdRoot struct {
	anonymous Etcd
	user      etcdUser
}

type etcdUser struct {
	Name     string `json:"name"`
	Password string `json:"password"`
}

// NewEtcdRoot writes keys as the user root.
// Prepare makes that user, and turns authentication on. With no TLS, that stays off.
func NewEtcdRoot(_ context.Context, login Login) System {
	if login.TLS == nil {
		return etcdRoot{anonymous: NewEtcd(nil)}
	}
	return etcdRoot{NewEtcd(login.TLS), etcdUser{"root", login.Password}}
}

func (r etcdRoot) logIn(ctx context.Context, host string) (Etcd, error) {
	if r.user.Name == "" {
		return r.anonymous, nil
	}
	granted, err := call[struct{ Token string }](ctx, r.anonymous, host, "auth/authenticate", r.user)
	session := r.anonymous
	session.token = granted.Token
	return session, err
}

func (r etcdRoot) Prepare(ctx context.Context, host string) error {
	if r.user.Name == "" {
		return nil
	}
	if _, err := call[struct{}](ctx, r.anonymous, host, "auth/user/add", r.user); err != nil {
		return err
	}
	grant := map[string]string{"user": "root", "role": "root"}
	if _, err := call[struct{}](ctx, r.anonymous, host, "auth/user/grant", grant); err != nil {
		return err
	}
	_, err := call[struct{}](ctx, r.anonymous, host, "auth/enable", struct{}{})
	return err
}

func (r etcdRoot) SetPassword(ctx context.Context, hosts []string, password string) error {
	session, err := r.logIn(ctx, hosts[0])
	if err != nil {
		return err
	}
	_, err = call[struct{}](ctx, session, hosts[0], "auth/user/changepw", etcdUser{r.user.Name, password})
	return err
}

func (r etcdRoot) Write(ctx context.Context, host, key string) error {
	session, err := r.logIn(ctx, host)
	if err != nil {
		return err
	}
	return session.Write(ctx, host, key)
}

func (r etcdRoot) Keys(ctx context.Context, host string) ([]string, error) {
	session, err := r.logIn(ctx, host)
	if err != nil {
		return nil, err
	}
	return session.Keys(ctx, host)
}

func (r etcdRoot) Leads(ctx context.Context, host string) bool {
	session, err := r.logIn(ctx, host)
	if err != nil {
		return false
	}
	status, err := call[struct {
		Leader string
		Header struct {
			Member string `json:"member_id"`
		}
	}](ctx, session, host, "maintenance/status", struct{}{})
	return err == nil && status.Leader == status.Header.Member
}

func (r etcdRoot) Size(ctx context.Context, hosts []string) (int, error) {
	session, err := r.logIn(ctx, hosts[0])
	if err != nil {
		return 0, err
	}
	voters, err := session.Voters(ctx, hosts[0])
	return len(voters), err
}
