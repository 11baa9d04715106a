/* Names from device-only headers that the host may meet in a signature or an alias. */
#pragma once
#include <array>
#include <cuda_bf16.h>
#include <functional>
#include <limits>
#include <type_traits>

namespace cooperative_groups {
class thread_group {};
class thread_block : public thread_group {};
class grid_group : public thread_group {};
class coalesced_group : public thread_group {};
template <unsigned Size, class Parent = void> class thread_block_tile : public thread_group {};
}
namespace nvcuda { namespace wmma {} }
namespace cuda {
namespace std { using namespace ::std; }
enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread };
template <thread_scope> class barrier;
template <thread_scope> class pipeline;
}
