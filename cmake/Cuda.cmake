# coppice_gpu, which picks the device.
coppice_layer(src/gpu PUBLIC coppice_comm coppice_config coppice_cpu)
