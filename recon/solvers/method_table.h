/* The methods, in the order in which recon.algorithm lists them. A row NAME stands for a
 * `const struct method method_NAME`, which any file in recon may define. */
#pragma once

#define METHOD_TABLE(ROW) ROW(osem) ROW(osl) ROW(svrg) ROW(fbp) ROW(fdk) ROW(sirt)
