// GoogleTest, to be precompiled after standard.h.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
