// SPDX-License-Identifier: GPL-2.0-only
/* What LLVM's models leave out or count in another way than the tables do. */
#pragma once

#include "cost/forms.h"
#include "cost/sheet.h"
#include "lut-gen/recipes.h"

/* Fills the sheet from LLVM's figures. */
void correct_model(const struct recipe *recipe, const struct forms *forms, struct decoder *decoder,
		   const struct sheet *model, struct sheet *sheet);
