"""The numpy path's descent, compiled by jax. Import this only where jax is installed."""

from functools import partial

import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)


def _cost(theta, X, y, loss):
    scores = X @ theta
    if loss == "softmax":
        return -jnp.take_along_axis(jax.nn.log_softmax(scores), y[:, None], axis=1).mean()
    if loss == "logistic":
        return jax.nn.softplus((1 - 2 * y) * scores).mean()
    return ((scores - y) ** 2).mean() / 2


@partial(jax.jit, static_argnames=["n_iterations", "loss"])
def _descend(X, y, theta, alpha, n_iterations, loss):
    def step(theta, _):
        theta = theta - alpha * jax.grad(_cost)(theta, X, y, loss)
        return theta, _cost(theta, X, y, loss)

    return jax.lax.scan(step, theta, length=n_iterations)


def descend(*arguments, loss):
    return jax.block_until_ready(_descend(*arguments, loss=loss))
