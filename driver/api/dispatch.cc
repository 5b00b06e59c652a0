// The table through which the ICD loader calls the driver.
#include "driver/api/entries.h"
#include "driver/api/handles.h"

namespace cruller::api {

const cl_icd_dispatch& DispatchTable() {
  static const cl_icd_dispatch table = [] {
    cl_icd_dispatch entries = {};
    AddAbsentFeatureEntries(entries);
    AddBufferCommandEntries(entries);
    AddContextEntries(entries);
    AddDeviceEntries(entries);
    AddEventEntries(entries);
    AddImageCommandEntries(entries);
    AddImageEntries(entries);
    AddKernelCommandEntries(entries);
    AddKernelEntries(entries);
    AddMemoryEntries(entries);
    AddPlatformEntries(entries);
    AddProgramEntries(entries);
    AddQueueEntries(entries);
    AddSamplerEntries(entries);
    AddSharedMemoryEntries(entries);
    return entries;
  }();
  return table;
}

}  // namespace cruller::api
