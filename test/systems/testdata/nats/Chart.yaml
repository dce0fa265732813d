apiVersion: v2
name: nats
description: A test chart with the strategy, budget, probes and names that the makers of NATS give theirs.
version: 1.0.0
