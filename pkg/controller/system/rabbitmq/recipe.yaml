# RabbitMQ, through its management plugin. No member leads: each queue has a leader of its own.
# The user needs the tag monitoring, and administrator to move replicas.
port: 15672

requests:
  # Versions before 4.1 lack this check.
  inService: {path: /api/health/checks/is-in-service, statuses: [200, 404, 503]}
  virtualHosts: {path: /api/health/checks/virtual-hosts, statuses: [200, 503]}
  critical: {path: /api/health/checks/node-is-quorum-critical, statuses: [200, 503]}
  # Mirrored classic queues, and this check, ended with 3.13.
  mirrors: {path: /api/health/checks/node-is-mirror-sync-critical, statuses: [200, 503], optional: true}
  alarms: {path: /api/health/checks/alarms, statuses: [200, 503]}
  nodes: {path: "/api/nodes?columns=name,running"}

let:
  needing: "critical.status == 503 ? critical.body.?queues.orValue([]) : []"
  named: needing.map(q, q.readable_name).join(', ')

member:
  unhealthy:
  - {if: inService.status == 503, why: it is starting or has been drained}
  - {if: virtualHosts.status == 503, why: a virtual host is down on it}
  - {if: "2 * size(nodes.body.filter(node, node.running)) <= size(nodes.body)", why: it is out of touch with most nodes}
  critical:
  - if: needing.exists(q, q.?type.orValue('') in ['stream', 'rabbit_stream_queue'])
    why: ${named} would have no quorum without it; give a stream a third replica with rabbitmq-streams add_replica
  - {if: size(needing) > 0, why: "${named} would have no quorum without it"}
  - {if: critical.status == 503, why: it fails the check node-is-quorum-critical}
  - {if: mirrors.status == 503, why: a mirrored classic queue has no synchronised mirror on another node}
  facts:
    stopped: nodes.body.filter(node, !node.running).map(node, node.name)
    size: size(nodes.body)

cluster:
  # A node that has yet to join is a cluster of one.
  from: members.all(m, !m.healthy || m.facts.size <= self.facts.size)
  list:
    of: nodes.body
    name: entry.name
    voter: true
    # Each node has its own opinion of who is running.
    down: 2 * size(members.filter(m, m.healthy && entry.name in m.facts.stopped)) > size(nodes.body)
  holds:
  - {if: alarms.status == 503, why: a node has a memory or disk alarm}
  # A quorum queue has three replicas by default, however many nodes there are.
  spare: 1

# A new member joins by peer discovery. A preStop hook with `rabbitmq-upgrade drain` moves leaders.
actions:
  afterJoin:
  # A queue that has an even number of replicas has lost one, or never had its third.
  - &grow
    if: entry != null
    method: POST
    path: /api/queues/quorum/replicas/on/${entry.name}/grow
    body: {vhost_pattern: .*, queue_pattern: .*, strategy: even}
    # A user who may only monitor is refused, and has to move replicas by other means. So has one whose
    # management plugin has these operations switched off.
    statuses: [200, 204, 401, 405]
    timeoutSeconds: 25
  # The same goes for streams, for which the management plugin has no request.
  - if: entry != null
    to: member
    exec: &growStreams
    - rabbitmqctl
    - eval
    - >-
      [rabbit_stream_queue:add_replica(VirtualHost, Name, node())
      || Q <- rabbit_amqqueue:list(), amqqueue:get_type(Q) == rabbit_stream_queue,
      {resource, VirtualHost, queue, Name} <- [amqqueue:get_name(Q)], #{nodes := Nodes} <- [amqqueue:get_type_state(Q)],
      length(Nodes) rem 2 == 0, not lists:member(node(), Nodes)].
    # Quorate may not be allowed to run commands. The members that such a stream needs then say so.
    optional: true
    timeoutSeconds: 25
  leave:
  # To forget a node deletes its classic queues, so this fails while a durable one has no synchronised mirror.
  # Status quotes a failed command, and not its output, so the command begins with the reason.
  - exec:
    - rabbitmqctl
    - eval
    - >-
      Reason = "a durable classic queue would be lost with this node; move its messages and delete it",
      Mirrored = fun(Q) -> case catch amqqueue:get_sync_slave_pids(Q) of [_ | _] -> true; _ -> false end end,
      [error(Reason) || Q <- rabbit_amqqueue:list_durable(), amqqueue:get_type(Q) == rabbit_classic_queue,
      atom_to_binary(amqqueue:qnode(Q)) == _1, amqqueue:get_exclusive_owner(Q) == none, not Mirrored(Q)].
    - ${entry.name}
    timeoutSeconds: 25
  - {if: entry.running, method: DELETE, path: "/api/queues/quorum/replicas/on/${entry.name}/shrink", timeoutSeconds: 25}
  - {if: entry.running, to: member, exec: [rabbitmqctl, stop_app], timeoutSeconds: 25}
  - {exec: [rabbitmqctl, forget_cluster_node, "${entry.name}"], timeoutSeconds: 25}
  afterRemoval:
  - {<<: *grow, to: everyone}
  - {if: entry != null, to: everyone, exec: *growStreams, optional: true, timeoutSeconds: 25}
  afterRollout:
  # A user who may only monitor is refused, and the leaders then stay where they are.
  - {method: POST, path: /api/rebalance/queues, optional: true}
