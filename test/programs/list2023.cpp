// "mandelbrot list" for DPC++ 2023, whose runtime is packaged without its compiler or headers.
// These declarations spell out the three symbols of libsycl.so.6 that it calls.
#include <cstdint>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace sycl {
inline namespace _V1 {
enum class backend : char { opencl = 1, level_zero = 2 };
namespace info {
enum class device_type : std::uint32_t { all = 0xffffffff };
namespace device {
struct name;
}
} // namespace info
namespace detail {
template <typename> struct is_device_info_desc {
	using return_type = std::string;
};
} // namespace detail
class device {
	std::shared_ptr<void> implementation;

public:
	static std::vector<device> get_devices(info::device_type);
	backend get_backend() const;
	template <typename T> typename detail::is_device_info_desc<T>::return_type get_info() const;
};
} // namespace _V1
} // namespace sycl

int main() {
	for (const sycl::device &device : sycl::device::get_devices(sycl::info::device_type::all)) {
		const sycl::backend backend = device.get_backend();
		std::cout << (backend == sycl::backend::opencl ? "opencl " : backend == sycl::backend::level_zero ? "level_zero " : "other ")
				  << device.get_info<sycl::info::device::name>() << '\n';
	}
}
