/* The wording of each report. All add to a sheet, which the caller may add to further. */
#ifndef RC_TEXT_REPORTS_H
#define RC_TEXT_REPORTS_H

#include "meter/account.h"
#include "meter/standing.h"
#include "text/sheet.h"

/* Whether it took a second, or moved a MiB anywhere. */
bool rc_measurement_is_notable(const rc_measurement *measured);

/* The one line under a cell. */
void rc_report_line(const rc_measurement *measured, const rc_surroundings *around, rc_sheet *sheet);

/* A measurement in full. */
void rc_report_measurement(const rc_measurement *measured, rc_sheet *sheet);

/* The table of an account, and notes on its one-off costs. */
void rc_report_statement(const rc_statement *statement, rc_sheet *sheet);

/* RAM and each GPU against their limits, with nvidia-smi's figure taken apart. */
void rc_report_standing(const rc_standing *standing, rc_sheet *sheet);

/* Adds a note if the device has no memory of its own. */
void rc_report_shared(const rc_gpu_usage *gpu, rc_sheet *sheet);

#endif
