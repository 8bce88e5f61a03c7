"""Show: values as styled lines of inert text, which both front ends print."""
