"""verl's configuration, queue and agent loop, in this process and with no Ray cluster."""

import os
from types import SimpleNamespace

import pytest

os.environ.update(
    RAY_ENABLE_AUTO_CONNECT="0",
    RAY_USAGE_STATS_ENABLED="0",
    HF_HUB_OFFLINE="1",
    WANDB_MODE="disabled",
)
pytest.importorskip("verl")

import hydra
import numpy as np
import ray
import transfer_queue as tq
from omegaconf import OmegaConf
from transfer_queue.controller import TransferQueueController
from transfer_queue.storage.simple_storage import SimpleStorageUnit
from verl.experimental.agent_loop.agent_loop import AgentLoopMetrics, AgentLoopOutput
from verl.experimental.reward_loop.reward_loop import RewardLoopWorker
from verl.trainer.ppo.v1 import AgentLoopWorkerTQ

import assay_rl.trainers.verl_trainer  # noqa: F401


def in_process(actor):
    return actor.__ray_metadata__.modified_class.__ray_actor_class__


@pytest.fixture(scope="module")
def queue():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ray.util, "get_node_ip_address", lambda: "127.0.0.1")
        controller = in_process(TransferQueueController)()
        storage = in_process(SimpleStorageUnit)({})
        unit = storage.get_zmq_server_info()
        backend = {"storage_backend": "SimpleStorage", "SimpleStorage": {"zmq_info": {"0": unit}}}
        settings = {
            "controller": {"zmq_info": controller.get_zmq_server_info()},
            "backend": backend,
        }
        tq.interface._maybe_create_tq_client(
            OmegaConf.create(settings, flags={"allow_objects": True})
        )
        yield
        tq.close()
        storage.shutdown()


@pytest.fixture(autouse=True)
def empty_queue(queue):
    yield
    clear_queue()


def clear_queue():
    for partition, keys in tq.kv_list().items():
        if keys:
            tq.kv_clear(keys=list(keys), partition_id=partition)


def compose(folder, *overrides):
    """The settings in docs/trainers.md, on verl's defaults."""
    with hydra.initialize_config_module("verl.trainer.config", version_base=None):
        return hydra.compose(
            "ppo_trainer",
            [
                "reward.custom_reward_function.path=pkg://assay_rl.trainers.verl",
                f"+reward.custom_reward_function.reward_kwargs.recipe={folder}/recipe.yaml",
                "algorithm.adv_estimator=grpo",
                f"actor_rollout_ref.model.path={folder}/model",
                "actor_rollout_ref.rollout.n=4",
                "trainer.logger=[console]",
                *overrides,
            ],
        )


async def generate(config, tokenizer, uid, sessions, *, validate=False, prompt="sum", **row):
    """Does what verl does once the model has written each session's texts."""
    rewards = RewardLoopWorker(config)
    agent = object.__new__(in_process(AgentLoopWorkerTQ))
    agent.processor, agent.tokenizer, agent.distillation_enabled = None, tokenizer, False
    agent._get_mm_processor_kwargs = lambda _: {}
    agent.reward_loop_worker_handles = [
        SimpleNamespace(compute_score=SimpleNamespace(remote=rewards.compute_score))
    ]
    row = {
        "raw_prompt": [{"role": "user", "content": prompt}],
        "data_source": "sums",
        "reward_model": {"ground_truth": "4"},
        "extra_info": {"index": np.int64(7), "question": "sum"},
        **row,
    }
    for session, texts in enumerate(sessions):
        outputs = [
            AgentLoopOutput(
                prompt_ids=tokenizer.encode(prompt),
                response_ids=ids,
                response_mask=[1] * len(ids),
                metrics=AgentLoopMetrics(),
                num_turns=2,
                extra_fields={"min_global_steps": 0, "max_global_steps": 0},
            )
            for ids in map(tokenizer.encode, [texts] if isinstance(texts, str) else texts)
        ]
        await agent._agent_loop_postprocess(
            outputs, validate, uid=uid, session_id=session, global_steps=1, **row
        )
    tag = {"is_prompt": True, "status": "finished", "global_steps": 1}
    await tq.async_kv_put(key=uid, partition_id="val" if validate else "train", tag=tag)
