package load

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
)

type mongoDB struct {
	clients[*mongo.Client]
	user string
}

func directly(host string, login Login) *options.ClientOptions {
	return options.Client().SetHosts([]string{host}).SetDirect(true).SetRetryWrites(false).SetTLSConfig(login.TLS).
		SetConnectTimeout(2 * time.Second).SetWriteConcern(writeconcern.Majority())
}

// NewMongoDB writes documents that a majority acknowledges. Only the primary takes a write.
func NewMongoDB(lifetime context.Context, login Login) System {
	m := &mongoDB{user: login.Username}
	m.lifetime = lifetime
	m.open = func(host string) (*mongo.Client, func(), error) {
		credential := options.Credential{Username: login.Username, Password: login.Password}
		client, err := mongo.Connect(directly(host, login).SetAuth(credential))
		return client, func() { _ = client.Disconnect(lifetime) }, err
	}
	return m
}

// FoundMongoDB initiates a replica set, and makes its first user. It succeeds only on the primary.
func FoundMongoDB(ctx context.Context, address string, login Login, hosts ...string) error {
	client, err := mongo.Connect(directly(address, login))
	if err != nil {
		return err
	}
	defer func() { _ = client.Disconnect(ctx) }()
	var members []bson.M
	for i, host := range hosts {
		members = append(members, bson.M{"_id": i, "host": host})
	}
	admin := client.Database("admin")
	initiated := admin.RunCommand(ctx, bson.M{"replSetInitiate": bson.M{"_id": "main", "members": members}}).Err()
	user := bson.D{
		{Key: "createUser", Value: login.Username},
		{Key: "pwd", Value: login.Password},
		{Key: "roles", Value: []string{"root"}},
	}
	if err := admin.RunCommand(ctx, user).Err(); err != nil {
		return errors.Join(initiated, err)
	}
	return nil
}

func (*mongoDB) Prepare(context.Context, string) error { return nil }

func (m *mongoDB) SetPassword(ctx context.Context, hosts []string, password string) error {
	primary, err := leaderOf(ctx, m, hosts)
	if err != nil {
		return err
	}
	client, err := m.of(primary)
	if err != nil {
		return err
	}
	update := bson.D{{Key: "updateUser", Value: m.user}, {Key: "pwd", Value: password}}
	return client.Database("admin").RunCommand(ctx, update).Err()
}

func (m *mongoDB) Write(ctx context.Context, host, key string) error {
	client, err := m.of(host)
	if err == nil {
		_, err = client.Database("load").Collection("keys").InsertOne(ctx, bson.M{"_id": key})
	}
	return err
}

func (m *mongoDB) Keys(ctx context.Context, host string) (keys []string, err error) {
	client, err := m.of(host)
	if err != nil || !m.Leads(ctx, host) {
		return nil, errors.Join(fmt.Errorf("%s is not the primary", host), err)
	}
	err = client.Database("load").Collection("keys").Distinct(ctx, "_id", bson.M{}).Decode(&keys)
	return keys, err
}

type mongoHello struct {
	Primary bool     `bson:"isWritablePrimary"`
	Hosts   []string `bson:"hosts"`
	Passive []string `bson:"passives"`
}

func (m *mongoDB) hello(ctx context.Context, host string) (said mongoHello, err error) {
	client, err := m.of(host)
	if err == nil {
		err = client.Database("admin").RunCommand(ctx, bson.M{"hello": 1}).Decode(&said)
	}
	return said, err
}

func (m *mongoDB) Leads(ctx context.Context, host string) bool {
	said, err := m.hello(ctx, host)
	return err == nil && said.Primary
}

// Size is -1 while some member cannot be elected.
func (m *mongoDB) Size(ctx context.Context, hosts []string) (int, error) {
	said, err := m.hello(ctx, hosts[0])
	if len(said.Passive) > 0 {
		return -1, err
	}
	return len(said.Hosts), err
}
