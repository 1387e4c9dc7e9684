// Functions that PyTorch has removed. As there, each says what has taken its place.
#include "generated/ops/linalg/removed.h"

static Tensor *removed(const char *name, const char *replacement) {
    return fail(
        PyExc_RuntimeError,
        "torch.%s was deprecated since version 1.9 and is now removed. Please use %s instead", name,
        replacement);
}

/* def eig(Tensor self, object eigenvectors=False) -> Tensor
 *   Removed, and always raises: use `linalg.eig`.
 *   forms: function method
 *   is:    removed("eig", "torch.linalg.eig or torch.linalg.eigvals")
 */

/* def symeig(Tensor self, object eigenvectors=False, object upper=True) -> Tensor
 *   Removed, and always raises: use `linalg.eigh`.
 *   forms: function method
 *   is:    removed("symeig", "torch.linalg.eigh or torch.linalg.eigvalsh, with UPLO='U',")
 */

/* def solve(Tensor self, Tensor A) -> Tensor
 *   Removed, and always raises: use `linalg.solve`, with the arguments reversed.
 *   forms: function method
 *   is:    removed("solve", "torch.linalg.solve(A, B), whose arguments are reversed,")
 */

/* def lstsq(Tensor self, Tensor A) -> Tensor
 *   Removed, and always raises: use `linalg.lstsq`, with the arguments reversed.
 *   forms: function method
 *   is:    removed("lstsq", "torch.linalg.lstsq(A, B), whose arguments are reversed,")
 */

/* def matrix_rank(Tensor self, object tol=None, object symmetric=False) -> Tensor
 *   Removed, and always raises: use `linalg.matrix_rank`.
 *   forms: function
 *   is:    removed("matrix_rank", "torch.linalg.matrix_rank")
 */

#include "generated/ops/linalg/removed.inc"
