// Conversions that are named after their dtype or device.
#include "generated/ops/creation/casts.h"

/* op type_as(Tensor self, Tensor other) -> Tensor
 *   This tensor with the dtype and device of `other`.
 *   forms: method
 *   is:    to(self, other)
 */

/* op cpu(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   A copy in the host's memory, or this tensor if it is there already.
 *   forms: method
 *   is:    to(self, CPU_DEVICE, None, memory_format=memory_format)
 */

/* op bool(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   The values as bool, or this tensor if it has that dtype already.
 *   forms: method
 *   is:    to(self, DTYPE_BOOL, memory_format=memory_format)
 */

/* op byte(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   The values as uint8, or this tensor if it has that dtype already.
 *   forms: method
 *   is:    to(self, DTYPE_UINT8, memory_format=memory_format)
 */

/* op char(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   The values as int8, or this tensor if it has that dtype already.
 *   forms: method
 *   is:    to(self, DTYPE_INT8, memory_format=memory_format)
 */

/* op short(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   The values as int16, or this tensor if it has that dtype already.
 *   forms: method
 *   is:    to(self, DTYPE_INT16, memory_format=memory_format)
 */

/* op int(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   The values as int32, or this tensor if it has that dtype already.
 *   forms: method
 *   is:    to(self, DTYPE_INT32, memory_format=memory_format)
 */

/* op long(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   The values as int64, or this tensor if it has that dtype already.
 *   forms: method
 *   is:    to(self, DTYPE_INT64, memory_format=memory_format)
 */

/* op half(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   The values as float16, or this tensor if it has that dtype already.
 *   forms: method
 *   is:    to(self, DTYPE_FLOAT16, memory_format=memory_format)
 */

/* op bfloat16(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   The values as bfloat16, or this tensor if it has that dtype already.
 *   forms: method
 *   is:    to(self, DTYPE_BFLOAT16, memory_format=memory_format)
 */

/* op float(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   The values as float32, or this tensor if it has that dtype already.
 *   forms: method
 *   is:    to(self, DTYPE_FLOAT32, memory_format=memory_format)
 */

/* op double(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   The values as float64, or this tensor if it has that dtype already.
 *   forms: method
 *   is:    to(self, DTYPE_FLOAT64, memory_format=memory_format)
 */

/* op chalf(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   The values as complex32, or this tensor if it has that dtype already.
 *   forms: method
 *   is:    to(self, DTYPE_COMPLEX32, memory_format=memory_format)
 */

/* op cfloat(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   The values as complex64, or this tensor if it has that dtype already.
 *   forms: method
 *   is:    to(self, DTYPE_COMPLEX64, memory_format=memory_format)
 */

/* op cdouble(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   The values as complex128, or this tensor if it has that dtype already.
 *   forms: method
 *   is:    to(self, DTYPE_COMPLEX128, memory_format=memory_format)
 */

#include "generated/ops/creation/casts.inc"
