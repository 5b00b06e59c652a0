// What kernels and the driver both read and write, for pipes and device-side enqueue. This file is
// both C++ and OpenCL C.
#pragma once

#ifdef __cplusplus
namespace cruller::program {
#endif

// A pipe is this header, and then a ring of packets whose length is a power of two.
struct __attribute__((aligned(128))) PipeHeader {
  // A reservation takes from one of these and adds to the other. One that fails leaves the first
  // negative for a moment.
  long room, count;
  unsigned written, read;  // Packets reserved so far. They wrap.
  unsigned capacity, ring_mask, packet_bytes;
};

// A kernel asks for its children in a log, which the driver reads once the kernel has ended. The
// log is this header, the limits of each kernel of the program, the running block, and the
// requests.
struct EnqueueLog {
  unsigned long used_bytes;  // From the header's start. A request is written only if it fits.
  unsigned capacity_bytes;
  unsigned event_count;  // Events are numbered from 1, and never reused.
  unsigned default_queue;
  unsigned has_lost_request;  // One that had no way to return its failure.
  // In a program that captures times: those of the first events, or zeros until one is complete.
  unsigned long times_address, times_count;
};

struct EventTimes {
  unsigned long ended_ns, completed_ns;  // From the command's start.
};

struct BlockLimits {
  unsigned max_group_size, sub_group_size, free_local_bytes;
};

enum RequestKind { kNoMoreRequests, kRunBlock, kMarker, kSetStatus, kCaptureTimes };

// It is followed by the events that it waits for, the sizes of its local arguments, and its block.
struct Request {
  unsigned kind;
  unsigned size_bytes;  // With what follows. A multiple of 8.
  unsigned event;       // Its own or 0; or the one that it acts on.
  int status;
  unsigned kernel_index, wait_count, local_count, block_bytes;
  unsigned long address;  // Where the times go.
  unsigned long dimensions, offset[3], size[3], group_size[3];
};

#ifdef __cplusplus
// In a program that captures times, the kernel that delivers them. Its block is `CapturedTimes`.
inline constexpr char kTimesKernelName[] = "__cruller_write_times";

struct CapturedTimes {
  unsigned long address;
  EventTimes times;
};

}  // namespace cruller::program
#endif
