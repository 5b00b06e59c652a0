{
  global:
    clGetExtensionFunctionAddress;
    clGetPlatformInfo;
    clIcdGetPlatformIDsKHR;
  local: *;
};
