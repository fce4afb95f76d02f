package binding

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"
)

// Statuses. A loader with no driver says "incompatible", and with no device "initialization
// failed". Drivers use either for a machine without their hardware.
const (
	vkIncomplete           = 5
	vkInitializationFailed = -3
	vkExtensionNotPresent  = -7
	vkIncompatibleDriver   = -9
)

// Versions of the API.
const (
	vulkan10 = 1 << 22
	vulkan11 = vulkan10 | 1<<12
	vulkan12 = vulkan10 | 2<<12
)

// vulkan is an instance, of a loader or of one driver.
type vulkan struct {
	find     function
	instance uintptr
	// suffix ends the names of the queries that Vulkan 1.0 has only as an extension.
	suffix string
}

// askVulkanDriver asks one driver as a loader would.
func askVulkanDriver(lib library) ([]Platform, error) {
	const negotiateName, findName = "vk_icdNegotiateLoaderICDInterfaceVersion", "vk_icdGetInstanceProcAddr"
	find := lib.function(findName)
	if find == 0 {
		return nil, failed(findName, unavailable)
	}
	// Versions of the interface after 5 add nothing for queries.
	// Loaders ignore any status of the negotiation but "incompatible".
	version := uint32(5)
	negotiate := lib.function(negotiateName)
	if negotiate == 0 {
		negotiate = find.lookUp(negotiateName, 0)
	}
	if status := negotiate.call(uintptr(unsafe.Pointer(&version))); status == vkIncompatibleDriver {
		return nil, failed(negotiateName, status)
	}
	if find.lookUp("vkCreateInstance", 0) == 0 {
		return nil, nil // NVIDIA's driver offers no function when it cannot reach a card
	}
	return vulkanPlatforms(find, newestVulkan(find))
}

// askVulkanLoader asks as ggml does: for the newest version, and without the surface extensions by
// which Mesa's layer would put the display's GPU first.
func askVulkanLoader(lib library) ([]Platform, error) {
	find := lib.function("vkGetInstanceProcAddr")
	return vulkanPlatforms(find, newestVulkan(find))
}

// askVulkanLoader10 asks as a program for Vulkan 1.0 does. For such a program, Mesa's layer cannot choose a device
// by its PCI address.
func askVulkanLoader10(lib library) ([]Platform, error) {
	return vulkanPlatforms(lib.function("vkGetInstanceProcAddr"), vulkan10)
}

func newestVulkan(find function) uint32 {
	version := uint32(vulkan10)
	find.lookUp("vkEnumerateInstanceVersion", 0).call(uintptr(unsafe.Pointer(&version)))
	return version
}

func vulkanPlatforms(find function, version uint32) ([]Platform, error) {
	vk, status := startVulkan(find, version)
	if status == vkIncompatibleDriver || status == vkInitializationFailed {
		return nil, nil
	} else if status != 0 {
		return nil, failed("vkCreateInstance", status)
	}
	const listName = "vkEnumeratePhysicalDevices"
	list := vk.function(listName)
	var count uint32
	switch status := list.call(vk.instance, uintptr(unsafe.Pointer(&count)), 0); {
	case status == vkIncompatibleDriver, status == vkInitializationFailed, status == 0 && count == 0:
		return nil, nil
	case status != 0:
		return nil, failed(listName, status)
	}
	if err := checkCount(listName, count); err != nil {
		return nil, err
	}
	handles := make([]uintptr, count)
	status = list.call(vk.instance, uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&handles[0])))
	if status == vkInitializationFailed {
		return nil, nil // a loader counts the entries of its settings file before it finds that none matches
	} else if status != 0 && status != vkIncomplete {
		return nil, failed(listName, status)
	}
	var platforms []Platform
	for _, handle := range handles[:min(int(count), len(handles))] {
		driver, device := vk.device(handle)
		platforms = appendInOrder(platforms, driver, device)
	}
	return platforms, nil
}

// appendInOrder adds a device to the last platform, or to a new one if the name differs.
// That keeps the order of the devices, which programs number across drivers.
func appendInOrder(platforms []Platform, name string, device Device) []Platform {
	if len(platforms) == 0 || platforms[len(platforms)-1].Name != name {
		platforms = append(platforms, Platform{Name: name})
	}
	last := &platforms[len(platforms)-1]
	last.Devices = append(last.Devices, device)
	return platforms
}

func startVulkan(find function, version uint32) (vulkan, int32) {
	const instanceInfoType = 1
	cString := func(value string) *byte { return &append([]byte(value), 0)[0] }
	info := vkInstanceInfo{
		vkHeader:    vkHeader{structureType: instanceInfoType},
		application: &vkApplicationInfo{name: cString("accel"), apiVersion: version},
	}
	create := find.lookUp("vkCreateInstance", 0)
	vk := vulkan{find: find}
	if version < vulkan11 {
		// These bring the address and the UUIDs, and change nothing in what a loader or Mesa's layer shows.
		extensions := []*byte{
			cString("VK_KHR_get_physical_device_properties2"),
			cString("VK_KHR_external_memory_capabilities"),
		}
		info.extensionCount = uint32(len(extensions))
		info.extensions = &extensions[0]
		vk.suffix = "KHR"
	}
	status := create.call(uintptr(unsafe.Pointer(&info)), 0, uintptr(unsafe.Pointer(&vk.instance)))
	for status == vkExtensionNotPresent && info.extensionCount > 0 {
		info.extensionCount--
		status = create.call(uintptr(unsafe.Pointer(&info)), 0, uintptr(unsafe.Pointer(&vk.instance)))
	}
	return vk, status
}

func (vk vulkan) function(name string) function { return vk.find.lookUp(name, vk.instance) }

// device describes a device, and names its driver. The queries have no status, and leave what they do not know as zero.
func (vk vulkan) device(handle uintptr) (string, Device) {
	const integratedType, cpuType = 1, 4
	const featuresType, propertiesType = 1000059000, 1000059001
	const idType, float16Type, driverType, pciType = 1000071004, 1000082000, 1000196000, 1000212000
	var (
		core     = vkProperties{vkHeader: vkHeader{structureType: propertiesType}}
		features = vkFeatures{vkHeader: vkHeader{structureType: featuresType}}
		ids      vkIDProperties
		driver   vkDriverProperties
		pci      vkPCIProperties
		halves   vkFloat16Features
	)
	// The queries of Vulkan 1.0 fill the same structures, less the header.
	vk.function("vkGetPhysicalDeviceProperties").call(handle, uintptr(unsafe.Pointer(&core.apiVersion)))
	afterHeader := unsafe.Add(unsafe.Pointer(&features), unsafe.Sizeof(vkHeader{}))
	vk.function("vkGetPhysicalDeviceFeatures").call(handle, uintptr(afterHeader))

	// A driver may be given only the structures that it has announced.
	extensions := vk.extensions(handle)
	core.chain(idType, &ids.vkHeader)
	if slices.Contains(extensions, "VK_EXT_pci_bus_info") {
		core.chain(pciType, &pci.vkHeader)
	}
	if core.apiVersion >= vulkan12 || slices.Contains(extensions, "VK_KHR_driver_properties") {
		core.chain(driverType, &driver.vkHeader)
	}
	if core.apiVersion >= vulkan12 || slices.Contains(extensions, "VK_KHR_shader_float16_int8") {
		features.chain(float16Type, &halves.vkHeader)
	}
	vk.function("vkGetPhysicalDeviceProperties2"+vk.suffix).call(handle, uintptr(unsafe.Pointer(&core)))
	vk.function("vkGetPhysicalDeviceFeatures2"+vk.suffix).call(handle, uintptr(unsafe.Pointer(&features)))

	device := Device{
		Name:          text(core.name[:]),
		Type:          "gpu",
		VendorID:      core.vendorID,
		DeviceID:      core.deviceID,
		PCI:           address(pci.domain, pci.bus, pci.device, pci.function),
		UUID:          formatUUID(ids.device),
		Integrated:    core.deviceType == integratedType,
		Memory:        vk.memory(handle),
		FP64:          features.float64 != 0,
		FP16:          halves.float16 != 0,
		DriverVersion: cmp.Or(text(driver.info[:]), vulkanDriverVersion(core.vendorID, core.driverVersion)),
		DriverUUID:    formatUUID(ids.driver),
		DriverBuild:   core.driverVersion,
	}
	if core.deviceType == cpuType {
		device.Type = "cpu"
	}
	return cmp.Or(text(driver.name[:]), "Vulkan"), device
}

func (vk vulkan) extensions(handle uintptr) []string {
	const limit = 16 * countLimit // real drivers list hundreds, and more each year
	list := vk.function("vkEnumerateDeviceExtensionProperties")
	var count uint32
	if list.call(handle, 0, uintptr(unsafe.Pointer(&count)), 0) != 0 || count == 0 || count > limit {
		return nil
	}
	extensions := make([]vkExtension, count)
	list.call(handle, 0, uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&extensions[0])))
	names := make([]string, len(extensions))
	for i := range extensions {
		names[i] = text(extensions[i].name[:])
	}
	return names
}

func (vk vulkan) memory(handle uintptr) uint64 {
	const deviceLocalFlag = 1 << 0
	var memory vkMemoryProperties
	vk.function("vkGetPhysicalDeviceMemoryProperties").call(handle, uintptr(unsafe.Pointer(&memory)))
	var total uint64
	for _, heap := range memory.heaps[:min(int(memory.heapCount), len(memory.heaps))] {
		if heap.flags&deviceLocalFlag != 0 {
			total += heap.size
		}
	}
	return total
}

// vulkanDriverVersion unpacks the version number of a driver that gives no text for it.
func vulkanDriverVersion(vendorID, packed uint32) string {
	standard := fmt.Sprintf("%d.%d.%d", packed>>22, packed>>12&0x3ff, packed&0xfff)
	return cmp.Or(nvidiaVulkanVersion(vendorID, packed), standard)
}
