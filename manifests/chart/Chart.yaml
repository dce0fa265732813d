apiVersion: v2
name: quorate
description: Keeps quorum systems from losing two members at once.
# make dist gives the chart its version.
version: 0.0.0
kubeVersion: ">=1.31.0-0"
keywords: [statefulset, quorum, disruption-budget]
