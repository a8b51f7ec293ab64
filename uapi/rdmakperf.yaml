# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause)
#
# Numbers follow from the order of entries: append, and never reorder.
# After a change, run "make uapi" to rewrite rdmakperf.h.
---
name: rdmakperf
protocol: genetlink-legacy
version: 1
kernel-policy: per-op
uapi-header: rdmakperf.h

doc: |
  Run one end of an RDMA test through kernel verbs. That end is a job. It
  belongs to the socket that opened it, and ends when that socket closes.
  Requests return at once; a kernel thread moves the job through its states.

definitions:
  - name: test
    type: enum
    entries: [send-lat, send-bw, send-imm-lat, send-imm-bw, write-lat, write-bw,
              write-imm-lat, write-imm-bw, read-lat, read-bw,
              add-lat, add-bw, fadd-lat, fadd-bw, swap-lat, swap-bw, cswap-lat, cswap-bw,
              tag-lat, tag-bw, tag-sync-lat, tag-sync-bw, stream-lat, stream-bw,
              flood-put, flood-putnbi, flood-p, flood-get, flood-getnbi, flood-g,
              io-read-lat, io-read-bw, io-write-lat, io-write-bw, reg-lat, sendrecv, pipeline]
  - name: transport
    type: enum
    entries: [rc, uc, ud]
  - name: poll
    type: enum
    entries: [spin, "yield", event, softirq, workqueue]
  - name: inject
    type: enum
    entries: [none, payload, imm, gap]
  - name: memory
    type: enum
    entries: [reg-host, host, device, shared]
  - name: provider
    type: enum
    entries: [host, memfd, dma-buf, udmabuf, cuda, gaudi]
  - name: registration
    type: enum
    entries: [each, once]
  - name: invalidate
    type: enum
    entries: [remote, local]
  - name: registrar
    type: enum
    entries: [auto, fast-reg, window, reg-mr]
  - name: state
    type: enum
    entries:
      - {name: opening, doc: creating the queues}
      - {name: open, doc: the address is known; waits for job-connect}
      - {name: connecting, doc: connecting and registering memory}
      - {name: ready, doc: the region is known; waits for job-start}
      - {name: running, doc: sending}
      - {name: sent, doc: the sent count is final; serves the peer until job-finish}
      - {name: done, doc: the result is final; the queues stay up for the peer}
      - {name: stopped, doc: only the result is left}
  - name: step
    type: enum
    entries: [open-device, alloc-pd, create-cq, create-qp, alloc-memory, register-memory,
              listen, resolve-address, resolve-route, connect, post-receives, greet,
              warm-up, measure, finish]
  - name: cause
    type: enum
    entries:
      - {name: none, doc: nothing went wrong}
      - {name: stopped, doc: the owner stopped the job}
      - {name: removed, doc: the device is going away}
      - {name: system, doc: a call failed with errno code}
      - {name: refused, doc: the device does not take the operation; errno in code}
      - {name: completion, doc: a completion had status code and vendor error detail}
      - {name: cm, doc: rdma_cm gave event code with status detail}
      - {name: stalled, doc: nothing moved for the time-out}
      - {name: payload, doc: a byte was wrong}
      - {name: immediate, doc: an immediate was wrong}
      - {name: no-immediate, doc: a message lacked its immediate}
      - {name: length, doc: a message had the wrong length}
      - {name: count, doc: the wrong number of messages arrived}
      - {name: tag, doc: a message had the wrong tag}
      - {name: fetched, doc: an atomic fetched the wrong value}
      - {name: fetched-sum, doc: the fetched values do not add up}
      - {name: final-word, doc: the word that atomics worked on ended wrong}
      - {name: protocol, doc: a packet was malformed or beyond its credit}
      - {name: gap, doc: a byte outside the message was changed}
      - {name: copy, doc: a memory provider's copy failed with errno code}

attribute-sets:
  - name: job
    attributes:
      - {name: pad, type: pad}
      - {name: id, type: u32}
      - {name: spec, type: nest, nested-attributes: spec}
      - {name: place, type: nest, nested-attributes: place}
      - {name: caps, type: nest, nested-attributes: caps}
      - {name: state, type: u32, enum: state}
      - {name: address, type: nest, nested-attributes: address}
      - {name: qpns, type: binary, sub-type: u32, doc: one number for each QP; peer by peer}
      - {name: region, type: nest, nested-attributes: region}
      - {name: peer-sent, type: u64, doc: the sum of sent in the pairs of the peers with this job}
      - {name: counters, type: nest, nested-attributes: counters}
      - {name: error, type: nest, nested-attributes: error}
      - {name: from-ns, type: u64, doc: the least latency to list}
      - {name: bucket, type: nest, nested-attributes: bucket, multi-attr: true}
      - {name: peer-tally, type: u64, doc: likewise of tally}
      - {name: pair, type: nest, nested-attributes: pair, multi-attr: true}
      - {name: first-peer, type: u32}

  - name: spec
    doc: The test, the same at both ends. An absent attribute takes its default.
    attributes:
      - {name: pad, type: pad}
      - {name: test, type: u32, enum: test}
      - {name: size, type: u32}
      - {name: iterations, type: u64, doc: 0 when the run is timed}
      - {name: duration-ns, type: u64, doc: 0 when the run is counted; with both 0 it is endless}
      - {name: warmup, type: u32}
      - {name: tx-depth, type: u32}
      - {name: rx-depth, type: u32}
      - {name: post-list, type: u32}
      - {name: cq-mod, type: u32}
      - {name: inline-size, type: u32}
      - {name: qps, type: u32}
      - {name: bidirectional, type: u32}
      - {name: connection, type: u32, enum: transport}
      - {name: mtu, type: u32, doc: in bytes}
      - {name: sl, type: u32}
      - {name: tclass, type: u32, doc: with rdma-cm; 0 leaves the port's default}
      - {name: hop-limit, type: u32}
      - {name: outs, type: u32}
      - {name: rdma-cm, type: u32}
      - {name: qp-timeout, type: u32}
      - {name: retry-count, type: u32}
      - {name: poll, type: u32, enum: poll}
      - {name: verify, type: u32}
      - {name: inject, type: u32, enum: inject}
      - {name: inject-at, type: u64}
      - {name: seed, type: u32}
      - {name: timeout-ns, type: u64}
      - {name: lanes, type: u32, doc: jobs at each end; they share the rate}
      - {name: rate, type: u32, doc: messages a second; 0 for no pacing}
      - {name: interval-ns, type: u64, doc: how often the owner will look; 0 for seldom}
      - {name: use-old-post-send, type: u32, doc: means nothing to the kernel}
      - {name: ranks, type: u32}
      - {name: no-self, type: u32}
      - {name: one-sided, type: u32}
      - {name: emulate, type: u32}
      - {name: wildcard, type: u32}
      - {name: probe, type: u32}
      - {name: eager-limit, type: u32}
      - {name: recv-size, type: u32, doc: 0 for the size}
      - {name: recv-data, type: u32}
      - {name: iov, type: binary, sub-type: u32, checks: {max-len: 256}}
      - {name: iov-stride, type: u32}
      - {name: recv-iov, type: binary, sub-type: u32, checks: {max-len: 256}}
      - {name: recv-iov-stride, type: u32}
      - {name: max-sge, type: u32}
      - {name: sendmem, type: u32, enum: memory}
      - {name: recvmem, type: u32, enum: memory}
      - {name: registration, type: u32, enum: registration}
      - {name: invalidate, type: u32, enum: invalidate}
      - {name: registrar, type: u32, enum: registrar}
      - {name: srq, type: u32}
      - {name: breakdown, type: u32}
      - {name: pipeline-threshold, type: u32}
      - {name: pipeline-buffers, type: u32, doc: also the rx-depth of a pipelined test}
      - {name: pipeline-buffer-size, type: u32}
      - {name: stage-send, type: u32, doc: implied for host memory}
      - {name: stage-recv, type: u32, doc: likewise}
      - {name: no-gpu, type: u32, doc: means nothing to the kernel}
      - {name: opaque, type: u32, doc: one end cannot see its payloads; none is filled or checked}
      - name: fields
        doc: Of an element of sendrecv. Each is a count times 256, plus a width in bytes.
        type: binary
        sub-type: u32
        checks: {max-len: 256}
      - {name: first-layout, type: u32}
      - {name: force-tclass, type: u32, doc: have rdma_cm use a tclass of 0 too}
      - {name: shared-word, type: u32, doc: a stream of atomics works on one word}

  - name: place
    doc: Where one end runs.
    attributes:
      - {name: pad, type: pad}
      - {name: device, type: string}
      - {name: port, type: u32}
      - {name: gid-index, type: u32}
      - {name: pkey-index, type: u32}
      - {name: ip, type: binary, checks: {exact-len: 16}, doc: for rdma_cm; IPv4 is mapped}
      - {name: ifindex, type: u32, doc: the scope of a link-local ip}
      - {name: rank, type: u32, doc: rank 0 initiates; in a flood all do}
      - {name: cpu, type: u32}
      - {name: lane, type: u32}
      - {name: null-path, type: u32, doc: use no device; everything completes at once}
      - {name: source-fd, type: u32, doc: a dma-buf of the caller; where sendmem is device}
      - {name: sink-fd, type: u32, doc: likewise for recvmem}
      - {name: source-addr, type: u64, doc: pages of the caller; where sendmem is shared}
      - {name: sink-addr, type: u64, doc: likewise for recvmem}

  - name: caps
    doc: What a device offers a job.
    attributes:
      - {name: pad, type: pad}
      - {name: iwarp, type: u32}
      - {name: max-qps, type: u32}
      - {name: max-depth, type: u32}
      - {name: max-cqe, type: u32}
      - {name: max-outs, type: u32}
      - {name: max-region, type: u64, doc: bytes in one registration}
      - {name: signals-all, type: u32, doc: every request must ask for a completion}
      - {name: null-path, type: u32}
      - {name: max-sge, type: u32}
      - {name: max-read-sge, type: u32}
      - {name: posts-atomics, type: u32}
      - {name: serves-atomics, type: u32}
      - {name: writes-only, type: u32, doc: has no send and no read}
      - {name: events, type: u32, doc: a thread can sleep until a completion}
      - {name: callbacks, type: u32, doc: a job can run in softirq or a workqueue}
      - {name: registrar, type: u32, enum: registrar, doc: the best way to register for one I/O}
      - {name: max-io, type: u64, doc: bytes in such a registration}
      - {name: max-srq-depth, type: u32}
      - {name: device-memory, type: u32, enum: provider, doc: host if there is none}
      - {name: shared-memory, type: u32, enum: provider, doc: likewise}
      - {name: imports, type: u32, doc: the device can reach device memory}
      - {name: stages, type: u32, doc: if it cannot; a job can copy through its provider}
      - {name: relaxed-ordering, type: u32, doc: every MR has it; even one that is watched}
      - {name: max-jobs, type: u32, doc: the most jobs of the module at one time}
      - {name: max-memory, type: u64, doc: the most bytes that all its jobs hold together}
      - {name: opaque-device-memory, type: u32, doc: the CPU can neither map nor copy device memory}

  - name: address
    doc: How to reach one end.
    attributes:
      - {name: pad, type: pad}
      - {name: lid, type: u32}
      - {name: gid, type: binary, checks: {exact-len: 16}}
      - {name: psn, type: u32}
      - {name: ip, type: binary, checks: {exact-len: 16}}
      - {name: cm-port, type: u32}
      - {name: token, type: u32, doc: what a connection request must carry}

  - name: region
    doc: The memory that the other end may read or write.
    attributes:
      - {name: pad, type: pad}
      - {name: addr, type: u64}
      - {name: rkey, type: u32}
      - {name: page-size, type: u32, doc: the largest MR page of the job}
      - {name: fence-addr, type: u64, doc: on iWARP; a byte to read as proof of delivery}
      - {name: fence-rkey, type: u32}

  - name: counters
    doc: Only sent and received include the warm-up. A sample is a whole round trip.
    attributes:
      - {name: pad, type: pad}
      - {name: sent, type: u64}
      - {name: received, type: u64}
      - {name: messages, type: u64, doc: that this end initiated and saw through}
      - {name: lost, type: u64}
      - {name: elapsed-ns, type: u64}
      - {name: immediates, type: u64, doc: checked}
      - {name: payloads, type: u64, doc: checked}
      - {name: samples, type: u64}
      - {name: min-ns, type: u64}
      - {name: max-ns, type: u64}
      - {name: sum-ns, type: u64}
      - {name: squares-low, type: u64, doc: the 128-bit sum of the squared samples}
      - {name: squares-high, type: u64}
      - {name: started-ns, type: u64, doc: of the measurement; on CLOCK_MONOTONIC}
      - {name: cpu-ns, type: u64, doc: of the thread; from the greeting to the end}
      - {name: clock-ns, type: u64, doc: the cost of reading the clock}
      - {name: map-ns, type: u64, doc: this and the rest are sums for a breakdown}
      - {name: register-ns, type: u64}
      - {name: post-ns, type: u64}
      - {name: wait-ns, type: u64}
      - {name: invalidate-ns, type: u64}
      - {name: bounced, type: u64, doc: messages of sendrecv that this end copied}
      - {name: stopped-ns, type: u64, doc: that the owner was stopped; 0 from the module}

  - name: error
    doc: The first thing that went wrong.
    attributes:
      - {name: pad, type: pad}
      - {name: cause, type: u32, enum: cause}
      - {name: step, type: u32, enum: step}
      - {name: code, type: u32}
      - {name: detail, type: u32}
      - {name: event, type: u32, doc: the first asynchronous event plus 1; 0 for none}
      - {name: qp, type: u32}
      - {name: message, type: u64, doc: counted from the start of the warm-up}
      - {name: offset, type: u32}
      - {name: expected, type: u64}
      - {name: actual, type: u64}
      - {name: posted, type: u64, doc: this and the rest are the counters of that QP}
      - {name: completed, type: u64}
      - {name: received, type: u64}
      - {name: credits, type: u64}
      - {name: peer-rank, type: u32, doc: at the other end of that QP}
      - {name: word, type: u64, doc: in a flood; the name in the wrong word}

  - name: bucket
    attributes:
      - {name: pad, type: pad}
      - {name: ns, type: u64, doc: the middle of the bucket}
      - {name: count, type: u64}

  - name: pair
    doc: What a job has done towards one of its peers.
    attributes:
      - {name: pad, type: pad}
      - {name: sent, type: u64, doc: with the warm-up}
      - {name: messages, type: u64}
      - {name: elapsed-ns, type: u64, doc: that those messages took}
      - {name: tally, type: u64, doc: for the peer; of atomics or of a warm-up that was cut short}

operations:
  list:
    - name: device-get
      doc: What the device that place names can do.
      attribute-set: job
      flags: [admin-perm]
      do:
        request: {attributes: [place]}
        reply: {attributes: [caps]}
    - name: job-open
      doc: Create a job.
      attribute-set: job
      flags: [admin-perm]
      do:
        request: {attributes: [spec, place]}
        reply: {attributes: [id]}
    - name: job-connect
      doc: |
        Give an open job the address of a peer, and the numbers of its QPs for this
        job. Once for each peer, in order.
      attribute-set: job
      flags: [admin-perm]
      do:
        request: {attributes: [id, address, qpns]}
    - name: job-start
      doc: |
        Give a ready job the region of a peer, which must be ready too. Once for
        each peer, in order.
      attribute-set: job
      flags: [admin-perm]
      do:
        request: {attributes: [id, region]}
    - name: job-finish
      doc: Tell a job in the state sent how much its peers sent it.
      attribute-set: job
      flags: [admin-perm]
      do:
        request: {attributes: [id, peer-sent, peer-tally]}
    - name: job-stop
      doc: Have a job release everything but its result, whatever its state.
      attribute-set: job
      flags: [admin-perm]
      do:
        request: {attributes: [id]}
    - name: job-get
      doc: The state of a job, and what is known in that state.
      attribute-set: job
      flags: [admin-perm]
      do:
        request: {attributes: [id]}
        reply: {attributes: [state, address, qpns, region, counters, error]}
    - name: job-close
      doc: Stop a job and forget it.
      attribute-set: job
      flags: [admin-perm]
      do:
        request: {attributes: [id]}
    - name: histogram-get
      doc: |
        Buckets that are not empty, in rising order, of a job that is done or
        stopped, or whose spec has an interval.
        While the reply has from-ns, ask again with it for more.
      attribute-set: job
      flags: [admin-perm]
      do:
        request: {attributes: [id, from-ns]}
        reply: {attributes: [bucket, from-ns]}
    - name: job-ntf
      doc: To the owner, when the state has changed. Only a hint, which may be dropped.
      attribute-set: job
      event: {attributes: [id]}
    - name: pairs-get
      doc: |
        The pairs of a job that has reached the state sent: one for each peer, in
        order from first-peer, and as many as fit a reply.
      attribute-set: job
      flags: [admin-perm]
      do:
        request: {attributes: [id, first-peer]}
        reply: {attributes: [pair]}
