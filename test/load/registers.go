package load

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Register is a system in which a key holds one value, which is empty at first.
type Register interface {
	Put(ctx context.Context, host, key, value string) error
	Get(ctx context.Context, host, key string) (string, error)
}

// Access is one read or write of a key, as its client saw it.
type Access struct {
	Key, Value   string
	Write        bool
	Began, Ended time.Duration
	// Failed is set on a write with no answer, which may yet take effect.
	Failed bool
}

// Contend has clients read and write a few keys through random members. The
// returned function stops them, and gives their history.
func Contend(ctx context.Context, register Register, hosts []string) (finish func() []Access) {
	const clients, keys = 4, 8
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	histories := make([][]Access, clients)
	began := time.Now()
	for client := range clients {
		attempts := 0
		attempt := func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, brisk.Timeout)
			defer cancel()
			attempts++
			host := hosts[rand.IntN(len(hosts))]
			access := Access{Key: fmt.Sprint("register-", rand.IntN(keys)), Write: rand.IntN(2) == 0, Began: time.Since(began)}
			var err error
			if access.Write {
				access.Value = fmt.Sprint(client, "-", attempts)
				access.Failed = register.Put(ctx, host, access.Key, access.Value) != nil
			} else {
				access.Value, err = register.Get(ctx, host, access.Key)
			}
			access.Ended = time.Since(began)
			if err == nil {
				histories[client] = append(histories[client], access)
			}
		}
		running.Go(func() { wait.UntilWithContext(ctx, attempt, 2*brisk.Interval) })
	}
	return func() []Access {
		cancel()
		running.Wait()
		return slices.Concat(histories...)
	}
}

var registerModel = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		access, _ := input.(Access)
		return access.Write || access.Value == state, access.Value
	},
}

// CheckLinearizable fails unless one copy of each key could have given the
// history. No value may be written twice.
func CheckLinearizable(history []Access) error {
	read := sets.New[string]()
	for _, access := range history {
		if !access.Write {
			read.Insert(access.Value)
		}
	}
	byKey := map[string][]porcupine.Operation{}
	for _, access := range history {
		operation := porcupine.Operation{Input: access, Call: int64(access.Began), Return: int64(access.Ended)}
		if access.Failed {
			operation.Return = math.MaxInt64
		}
		// A failed write that nobody read fits at the end of any order, and would only widen the search.
		if !access.Failed || read.Has(access.Value) {
			byKey[access.Key] = append(byKey[access.Key], operation)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		if result := porcupine.CheckOperationsTimeout(registerModel, byKey[key], time.Minute); result != porcupine.Ok {
			return fmt.Errorf("the linearizability of %d accesses to %s is %s", len(byKey[key]), key, result)
		}
	}
	return nil
}
