#pragma once

#include "table_writer/csv.h"
