# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
#
# Numbers follow from the order of entries: append, and never reorder.
# After a change, run "make uapi" to regenerate rdmakperf.h and kmod/netlink_gen.[ch].
# The policies are per-op, because split operations need Linux 6.2.
---
name: rdmakperf
protocol: genetlink-legacy
version: 1
kernel-policy: per-op
uapi-header: rdmakperf.h

kernel-family:
  headers: [compat.h]

doc: |
  Run RDMA tests through kernel verbs. A job is one lane (a thread with its QPs
  and CQ) of one rank of a run. It belongs to the socket that opened it, and ends
  when that socket closes. Requests return at once; a kernel thread moves the
  job through its states.

definitions:
  - {name: max-size, type: const, value: 1073741824}
  - name: max-iterations
    doc: 2^48, so that a count over all QPs and both directions fits 64 bits.
    type: const
    value: 281474976710656
  - {name: max-duration-ns, type: const, value: 31622400000000000, doc: 366 days}
  - {name: max-interval-ns, type: const, value: 86400000000000, doc: a day}
  - {name: min-timeout-ns, type: const, value: 100000000, doc: 100 ms}
  - {name: max-timeout-ns, type: const, value: 3600000000000, doc: an hour}
  - {name: max-rate, type: const, value: 1000000000}
  - {name: max-ranks, type: const, value: 1024}
  - {name: max-lanes, type: const, value: 32}
  - {name: max-qps, type: const, value: 8192}
  - {name: max-depth, type: const, value: 65536}
  - {name: max-post-list, type: const, value: 1024}
  - {name: max-inline-size, type: const, value: 65536}
  - {name: min-mtu, type: const, value: 256}
  - {name: max-mtu, type: const, value: 8192}
  - {name: max-sge, type: const, value: 65, doc: the longest list and a protocol's header}
  - {name: max-eager-limit, type: const, value: 1048576}
  - {name: max-pipeline-buffers, type: const, value: 1024}
  - {name: max-in-capsule, type: const, value: 65536}

  - name: test
    type: enum
    render-max: true
    entries: [send-lat, send-bw, send-imm-lat, send-imm-bw, write-lat, write-bw,
              write-imm-lat, write-imm-bw, read-lat, read-bw,
              add-lat, add-bw, fadd-lat, fadd-bw, swap-lat, swap-bw, cswap-lat, cswap-bw,
              tag-lat, tag-bw, tag-sync-lat, tag-sync-bw, stream-lat, stream-bw,
              flood-put, flood-putnbi, flood-p, flood-get, flood-getnbi, flood-g,
              io-read-lat, io-read-bw, io-write-lat, io-write-bw, reg-lat, sendrecv, pipeline,
              io-rw-lat, io-rw-bw]
  - name: transport
    type: enum
    entries: [rc, uc, ud]
  - name: poll
    type: enum
    entries: [spin, "yield", event, softirq, workqueue, direct]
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
    entries: [each, once, copy]
  - name: lkey
    type: enum
    entries: [mr, dma]
  - name: moderation
    type: enum
    entries: [auto, fixed, adaptive]
  - name: invalidate
    type: enum
    entries: [remote, local]
  - name: registrar
    type: enum
    entries: [auto, fast-reg, window, reg-mr]
  - name: quirk
    doc: A fault or a limit of a driver that its device attributes do not show.
    type: flags
    entries: [no-inline, no-ud-inline, short-inline, no-inline-send-inv, no-atomics, no-fetch-add,
              iwarp-extensions, base-mr-pages, no-local-inv, map-mr-sleeps, send-inv-writes,
              one-sge, signal-all, signal-large-sends, sq-blocks, shared-ird, relaxed-ordering,
              bounce-buffers, ud-only, no-wr-api, no-wr-sge-list, no-next-poll, no-windows,
              small-mrs, scatter-to-cqe]
  - name: state
    type: enum
    entries:
      - {name: opening, doc: the job is creating its queues}
      - {name: open, doc: the address is known; the job waits for job-connect}
      - {name: connecting, doc: the job is connecting and registering memory}
      - {name: ready, doc: the region is known; the job waits for job-start}
      - {name: running, doc: the test is running}
      - {name: sent, doc: the sent count is final; the job serves its peers until job-finish}
      - {name: done, doc: the result is final; the queues stay up for the peers}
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
      - {name: system, doc: a call failed; the code is its errno}
      - {name: refused, doc: the device refused the operation; the code is the errno}
      - name: completion
        doc: a WC had an error; the code is its status and the detail its vendor error
      - name: cm
        doc: rdma_cm gave an unexpected event; the code is the event and the detail its status
      - {name: stalled, doc: there was no progress for the time-out}
      - {name: payload, doc: a byte was wrong}
      - {name: immediate, doc: an immediate was wrong}
      - {name: no-immediate, doc: a message lacked its immediate}
      - {name: length, doc: a message had the wrong length}
      - {name: count, doc: the wrong number of messages arrived}
      - {name: tag, doc: a message had the wrong tag}
      - {name: fetched, doc: an atomic fetched the wrong value}
      - {name: fetched-sum, doc: the fetched values do not add up}
      - {name: final-word, doc: the word that atomics worked on ended wrong}
      - {name: protocol, doc: a PDU was malformed or sent without credit}
      - {name: gap, doc: a byte outside the message was changed}
      - {name: copy, doc: a copy to or from device memory failed; the code is the errno}
      - name: inline
        doc: of the expected bytes that the peer sent inline, only the actual number were right
  - name: verdict
    type: enum
    entries:
      - {name: none, doc: the case did not reach its end; the error says why}
      - {name: passed, doc: the driver kept the rule}
      - {name: failed, doc: the driver broke the rule or did not answer}
      - {name: unsupported, doc: the device does not advertise what the case needs}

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
      - {name: peer-sent, type: u64, doc: the sum of sent over the pairs that name this job}
      - {name: counters, type: nest, nested-attributes: counters}
      - {name: error, type: nest, nested-attributes: error}
      - {name: from-ns, type: u64, doc: the lowest latency to list}
      - {name: bucket, type: nest, nested-attributes: bucket, multi-attr: true}
      - {name: peer-tally, type: u64, doc: the sum of tally over the same pairs}
      - {name: pair, type: nest, nested-attributes: pair, multi-attr: true}
      - {name: first-peer, type: u32}
      - {name: case-name, type: string, checks: {max-len: 63}, doc: a case of the selftest}
      - {name: verdict, type: u32, enum: verdict}
      - {name: reason, type: string, doc: of a verdict other than passed}

  - name: spec
    doc: The test, which is the same on every rank. An absent attribute takes its default.
    attributes:
      - {name: pad, type: pad}
      - {name: test, type: u32, enum: test}
      - {name: size, type: u32, checks: {max: max-size}, doc: bytes in a message}
      - {name: iterations, type: u64, checks: {max: max-iterations}, doc: 0 when the run is timed}
      - name: duration-ns
        type: u64
        checks: {max: max-duration-ns}
        doc: 0 when the run is counted; if both are 0, it is endless
      - {name: warmup, type: u32, doc: messages on each QP before the clock starts}
      - {name: tx-depth, type: u32, checks: {min: 1, max: max-depth}}
      - {name: rx-depth, type: u32, checks: {min: 1, max: max-depth}}
      - {name: post-list, type: u32, checks: {min: 1, max: max-post-list}}
      - {name: cq-mod, type: u32, checks: {min: 1, max: max-depth}}
      - {name: inline-size, type: u32, checks: {max: max-inline-size}}
      - {name: qps, type: u32, checks: {min: 1, max: max-qps}, doc: in a job; for each peer}
      - {name: bidirectional, type: u32, checks: {max: 1}}
      - {name: connection, type: u32, enum: transport}
      - {name: mtu, type: u32, checks: {min: min-mtu, max: max-mtu}, doc: in bytes}
      - {name: sl, type: u32, checks: {max: 15}}
      - {name: tclass, type: u32, checks: {max: 255}, doc: with rdma-cm 0 is the port's default}
      - {name: hop-limit, type: u32, checks: {min: 1, max: 255}}
      - {name: outs, type: u32, checks: {min: 1, max: 255}, doc: outstanding reads and atomics}
      - {name: rdma-cm, type: u32, checks: {max: 1}}
      - {name: qp-timeout, type: u32, checks: {min: 1, max: 31}}
      - {name: retry-count, type: u32, checks: {max: 7}}
      - {name: poll, type: u32, enum: poll}
      - {name: verify, type: u32, checks: {max: 1}, doc: check every byte of every message}
      - {name: inject, type: u32, enum: inject, doc: what to corrupt in message inject-at}
      - {name: inject-at, type: u64, checks: {max: max-iterations}}
      - {name: seed, type: u32, doc: of payloads and immediates}
      - {name: timeout-ns, type: u64, checks: {min: min-timeout-ns, max: max-timeout-ns}}
      - name: lanes
        type: u32
        checks: {min: 1, max: max-lanes}
        doc: jobs at each rank; they share the rate
      - {name: rate, type: u32, checks: {max: max-rate}, doc: messages a second; 0 for no pacing}
      - name: interval-ns
        type: u64
        checks: {max: max-interval-ns}
        doc: how often the owner reads the counters; 0 for seldom
      - {name: use-old-post-send, type: u32, checks: {max: 1}, doc: the kernel ignores it}
      - {name: ranks, type: u32, checks: {min: 2, max: max-ranks}}
      - {name: no-self, type: u32, checks: {max: 1}, doc: a rank of a flood skips itself}
      - {name: one-sided, type: u32, checks: {max: 1}, doc: never use the target's CPU for atomics}
      - {name: emulate, type: u32, checks: {max: 1}, doc: always use the target's CPU for atomics}
      - {name: wildcard, type: u32, checks: {max: 1}, doc: receive any tag}
      - {name: probe, type: u32, checks: {max: 1}, doc: receive a tag only once it has arrived}
      - {name: eager-limit, type: u32, checks: {max: max-eager-limit}}
      - {name: recv-size, type: u32, checks: {max: max-size}, doc: 0 for the size}
      - {name: recv-data, type: u32, checks: {max: 1}, doc: read a stream without a copy}
      - {name: iov, type: binary, sub-type: u32, doc: the lengths of up to 64 SGEs}
      - {name: iov-stride, type: u32, checks: {max: max-size}}
      - {name: recv-iov, type: binary, sub-type: u32, doc: the receiver's iov if it differs}
      - {name: recv-iov-stride, type: u32, checks: {max: max-size}}
      - {name: max-sge, type: u32, checks: {min: 1, max: max-sge}, doc: a longer list is packed}
      - {name: sendmem, type: u32, enum: memory}
      - {name: recvmem, type: u32, enum: memory}
      - {name: registration, type: u32, enum: registration}
      - {name: invalidate, type: u32, enum: invalidate}
      - {name: registrar, type: u32, enum: registrar}
      - {name: srq, type: u32, checks: {max: 1}}
      - {name: breakdown, type: u32, checks: {max: 1}, doc: time each part of an I/O}
      - {name: pipeline-threshold, type: u32, checks: {max: max-size}}
      - name: pipeline-buffers
        type: u32
        checks: {min: 1, max: max-pipeline-buffers}
        doc: also the rx-depth of a pipelined test
      - {name: pipeline-buffer-size, type: u32, checks: {min: 1, max: max-size}}
      - {name: stage-send, type: u32, checks: {max: 1}, doc: implied for host memory}
      - {name: stage-recv, type: u32, checks: {max: 1}, doc: implied for host memory}
      - {name: no-gpu, type: u32, checks: {max: 1}, doc: the kernel ignores it}
      - name: opaque
        type: u32
        checks: {max: 1}
        doc: the CPU of one rank cannot reach its payloads, so none is filled or checked
      - name: fields
        type: binary
        sub-type: u32
        doc: up to 64 fields of a sendrecv element, each a count times 256 plus a width in bytes
      - {name: first-layout, type: u32}
      - {name: force-tclass, type: u32, checks: {max: 1}, doc: rdma_cm uses a tclass of 0 too}
      - {name: shared-word, type: u32, checks: {max: 1}, doc: all atomics work on one word}
      - name: bare
        type: u32
        checks: {max: max-qps}
        doc: if not 0, the job has this many peers, and no handshake, credits or checks
      - name: first-size
        type: u32
        checks: {max: max-size}
        doc: a bare job starts at this size, and doubles it at each later job-start
      - name: margin-ns
        type: u64
        checks: {max: max-duration-ns}
        doc: time at each end of the duration that is not measured
      - {name: peak, type: u32, checks: {max: 1}, doc: find the fastest span of a counted run}
      - {name: burst, type: u32, checks: {max: max-rate}, doc: paced messages that are due together}
      - {name: byte-rate, type: u64, doc: bytes a second; it sets the rate for each size}
      - {name: odp, type: u32, checks: {max: 1}, doc: register messages for on-demand paging}
      - {name: strict-ordering, type: u32, checks: {max: 1}, doc: the kernel ignores it}
      - {name: lkey, type: u32, enum: lkey, doc: of memory that no peer may access}
      - {name: cq-pool, type: u32, checks: {max: 1}, doc: take the CQ from the core's pool}
      - {name: comp-vector, type: u32, checks: {max: u16-max}, doc: of the first lane}
      - {name: force-comp-vector, type: u32, checks: {max: 1}, doc: or else the place chooses}
      - {name: cq-moderation, type: u32, enum: moderation, doc: of completion events}
      - {name: cq-moderation-count, type: u32, checks: {max: u16-max}}
      - {name: cq-moderation-us, type: u32, checks: {max: u16-max}}
      - name: in-capsule
        type: u32
        checks: {max: max-in-capsule}
        doc: the largest write whose data is in its command
      - {name: split, type: u32, checks: {max: max-size}, doc: bytes in a command; 0 for no limit}
      - {name: rwmixread, type: u32, checks: {max: 100}, doc: the percentage of reads in mixed I/O}

  - name: place
    doc: Where a job runs.
    attributes:
      - {name: pad, type: pad}
      - {name: device, type: string, checks: {max-len: 63}}
      - {name: port, type: u32, checks: {min: 1, max: 255}}
      - {name: gid-index, type: u32, checks: {max: 255}}
      - {name: pkey-index, type: u32, checks: {max: u16-max}}
      - {name: ip, type: binary, checks: {exact-len: 16}, doc: for rdma_cm; IPv4 is mapped}
      - {name: ifindex, type: u32, doc: the scope of a link-local ip}
      - {name: rank, type: u32, checks: {max: 1023}, doc: rank 0 initiates; in a flood all do}
      - {name: cpu, type: u32, checks: {max: u16-max}}
      - {name: lane, type: u32, checks: {max: 255}}
      - name: null-path
        type: u32
        checks: {max: 1}
        doc: use no device; every WR completes at once
      - name: source-fd
        type: u32
        checks: {max: s32-max}
        doc: the caller's dma-buf, if sendmem is device
      - name: sink-fd
        type: u32
        checks: {max: s32-max}
        doc: the caller's dma-buf, if recvmem is device
      - {name: source-addr, type: u64, doc: the caller's pages if sendmem is shared}
      - {name: sink-addr, type: u64, doc: the caller's pages if recvmem is shared}
      - name: pause
        type: u32
        checks: {max: 1}
        doc: sleep after the warm-up, until job-start; for a test with one initiator
      - name: comp-vector
        type: u32
        checks: {max: u16-max}
        doc: the vector to use plus 1; 0 for the number of the CPU; both wrap around
      - {name: quirks, type: u32, doc: quirk flags to add to those of the driver}
      - {name: no-quirks, type: u32, checks: {max: 1}, doc: leave out those of the driver}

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
      - {name: signals-all, type: u32, doc: every WR must be signaled}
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
      - {name: device-memory, type: u32, enum: provider, doc: its allocator; host for none}
      - {name: shared-memory, type: u32, enum: provider, doc: its allocator; host for none}
      - {name: imports, type: u32, doc: the device can reach device memory}
      - {name: stages, type: u32, doc: a job can copy to and from device memory}
      - {name: relaxed-ordering, type: u32, doc: even an MR that the CPU polls has relaxed ordering}
      - {name: max-jobs, type: u32, doc: the most jobs of the module at one time}
      - {name: max-memory, type: u64, doc: the most bytes that all its jobs hold together}
      - {name: opaque-device-memory, type: u32, doc: the CPU can neither map nor copy device memory}
      - {name: rc-only, type: u32, doc: it has no transport but RC}
      - {name: no-rdma-cm, type: u32, doc: it cannot connect through rdma_cm}
      - {name: no-empty-messages, type: u32, doc: a message has at least one byte}
      - {name: no-sg-lists, type: u32, doc: a WR has no SGE list}
      - {name: write-cqes, type: u32, doc: only a signaled write completes at its target too}
      - {name: peermem, type: u32, doc: it imports device memory by address and not as a dma-buf}
      - {name: odp-rc, type: u32, doc: the IB_ODP_SUPPORT bits for RC}
      - {name: odp-ud, type: u32, doc: the same for UD}
      - {name: max-dma, type: u64, doc: bytes in a buffer that has the local DMA lkey; 0 for none}
      - {name: comp-vectors, type: u32}
      - {name: max-moderation-count, type: u32, doc: 0 if a CQ cannot be moderated}
      - {name: max-moderation-us, type: u32}
      - {name: adaptive-moderation, type: u32, doc: the core's CQs have it}
      - {name: driver, type: string, doc: its name in the table of quirks; empty if it has none}
      - {name: quirks, type: u32, doc: the quirk flags in force}
      - {name: max-total-outs, type: u32, doc: outstanding reads of all QPs; 0 for no limit}
      - {name: software, type: u32, doc: it is a software provider}
      - {name: active-mtu, type: u32, doc: of the port that place names}
      - {name: max-message, type: u32, doc: likewise}

  - name: address
    doc: How to reach a job.
    attributes:
      - {name: pad, type: pad}
      - {name: lid, type: u32, checks: {max: u16-max}}
      - {name: gid, type: binary, checks: {exact-len: 16}}
      - {name: psn, type: u32, checks: {max: 0xffffff}}
      - {name: ip, type: binary, checks: {exact-len: 16}}
      - {name: cm-port, type: u32, checks: {max: u16-max}}
      - {name: token, type: u32, doc: what a connection request must carry}

      - {name: outs, type: u32, doc: the most reads and atomics that it serves; 0 for as the spec}
  - name: region
    doc: The memory that a peer may read or write.
    attributes:
      - {name: pad, type: pad}
      - {name: addr, type: u64}
      - {name: rkey, type: u32}
      - {name: page-size, type: u32, doc: the largest MR page of the job}
      - {name: fence-addr, type: u64, doc: a byte for flush reads that prove delivery on iWARP}
      - {name: fence-rkey, type: u32}

  - name: counters
    doc: Only sent and received include the warm-up. A sample is a whole round trip.
    attributes:
      - {name: pad, type: pad}
      - {name: sent, type: u64}
      - {name: received, type: u64}
      - {name: messages, type: u64, doc: that this job initiated and completed}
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
      - {name: cpu-ns, type: u64, doc: of the thread; from the handshake to the end}
      - {name: clock-ns, type: u64, doc: the cost of reading the clock}
      - {name: map-ns, type: u64, doc: this and the next four are sums for a breakdown}
      - {name: register-ns, type: u64}
      - {name: post-ns, type: u64}
      - {name: wait-ns, type: u64}
      - {name: invalidate-ns, type: u64}
      - {name: bounced, type: u64, doc: messages of sendrecv that this job copied}
      - {name: stopped-ns, type: u64, doc: that the owner was stopped; 0 from the module}
      - {name: arrivals, type: u64, doc: messages that a bare job received in elapsed-ns}
      - {name: peak-messages, type: u64, doc: in the fastest span of the run}
      - {name: peak-ns, type: u64, doc: the length of that span}
      - {name: paused, type: u64, doc: 1 while the job sleeps after its warm-up}
      - {name: reads, type: u64, doc: of the messages of mixed I/O}
      - {name: open-ns, type: u64, doc: this and the next three are the times of the set-up}
      - {name: connect-ns, type: u64}
      - {name: memory-ns, type: u64, doc: to allocate and register the buffers}
      - {name: close-ns, type: u64, doc: known in the state stopped}
      - {name: comp-vector, type: u64, doc: of the CQ plus 1; 0 if the job takes no events}
      - {name: handler-cpu, type: u64, doc: that handled the most events plus 1; 0 if unknown}
      - {name: events, type: u64, doc: calls of the completion handler}
      - {name: local-events, type: u64, doc: those on the CPU of the job}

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
      - {name: posted, type: u64, doc: this and the next three are the counters of that QP}
      - {name: completed, type: u64}
      - {name: received, type: u64}
      - {name: credits, type: u64}
      - {name: peer-rank, type: u32, doc: at the other end of that QP}
      - {name: word, type: u64, doc: in a flood; what the wrong word held}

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
      doc: |
        Create a job. With case-name it runs that case of the selftest, takes only
        timeout-ns from the spec, and goes through its states without waiting.
      attribute-set: job
      flags: [admin-perm]
      do:
        request: {attributes: [spec, place, case-name]}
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
        each peer, in order. A job with a first-size also takes it when it is done.
        A job that has paused goes on, and ignores the region.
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
        reply: {attributes: [state, address, qpns, region, counters, error, verdict, reason]}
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
