target_link_libraries(support PUBLIC pthread)

# Stand-ins for the driver's library, and for PyTorch's two.
add_library(nvml MODULE windows/nvml.c)
add_library(c10 SHARED windows/c10.c windows/c10.def)
add_library(c10_cuda MODULE windows/c10_cuda.c)
target_link_libraries(c10_cuda PRIVATE c10)
set_target_properties(nvml c10 c10_cuda PROPERTIES PREFIX "")
add_dependencies(test_libraries nvml c10_cuda)
