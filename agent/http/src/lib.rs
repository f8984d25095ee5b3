//! The HTTP seam of stellarsight: bounded reads, retries and the destination guard.
