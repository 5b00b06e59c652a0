// The table through which the ICD loader calls the driver.
#include "driver/api/entries.h"
#include "driver/api/handles.h"

namespace cruller::api {

const Entries& AllEntries() {
  static const Entries table = [] {
    Entries entries = {};
    AddAbsentFeatureEntries(entries);
    AddArgumentEntries(entries);
    AddBufferCommandEntries(entries);
    AddCommandBufferEntries(entries);
    AddContextEntries(entries);
    AddDeviceEntries(entries);
    AddEventEntries(entries);
    AddExternalMemoryEntries(entries);
    AddImageCommandEntries(entries);
    AddImageEntries(entries);
    AddKernelCommandEntries(entries);
    AddKernelEntries(entries);
    AddMemoryEntries(entries);
    AddMutableCommandEntries(entries);
    AddPipeEntries(entries);
    AddPlatformEntries(entries);
    AddProgramEntries(entries);
    AddQueueEntries(entries);
    AddSamplerEntries(entries);
    AddSharedMemoryEntries(entries);
    AddUnifiedMemoryEntries(entries);
    AddVaSharingEntries(entries);
    return entries;
  }();
  return table;
}

const cl_icd_dispatch& DispatchTable() { return AllEntries(); }

}  // namespace cruller::api
