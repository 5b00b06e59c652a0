// Keeps a library's static objects from being destroyed at exit, since the application's own static
// destructors may still call it.

// The linker sends every registration for exit here. A function given to `atexit` has no object,
// and does run.
extern "C" int __real___cxa_atexit(void (*function)(void*), void* object, void* library);
extern "C" int __wrap___cxa_atexit(void (*function)(void*), void* object, void* library) {
  return object ? 0 : __real___cxa_atexit(function, object, library);
}
