{
  global: CrullerOpenSimulator;
  local: *;
};
