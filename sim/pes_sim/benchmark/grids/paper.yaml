title: Perception Stitching in simulation
note: >-
  The paper's figures are those of Jian et al., arXiv 2406.19971, and are for the plain stitch.
  The conditions differ: here the demonstrations are scripted, objects are placed over a wide
  range, the trunk is pretrained and frozen, training uses --shift and --solo, pictures are drawn at
  the fast quality, and the main tables use two fixed cameras. The paper's RT-1 baseline is not
  reproduced.

defaults:
  task: stack
  cameras: [frontview, agentview]
  donor_cameras: [sideview, agentview]
  shifts: position
  repairs: [plain, aligned]
  seeds: 0
  episodes: 200
  steps: 4000
  recipe: {passes: 12, skip_pauses: false, landmark_weight: 0, augment: [], batch: 64,
    sigma_floor: 0.1, interface_noise: 0.1, keypoints_first: false, keypoints: 32,
    keypoint_width: null, learnt_sigmas: true, decoder_rate: 0.006, stores_outputs: false}
  rollouts: 50
  placement_offset: 10

experiments:
  - name: shifts
    title: Stack under seven camera shifts
    note: >-
      Position turns the second camera by 50 degrees, whereas the paper's keeps a wrist camera.
      The paper does not define its lighting shift, so this one is not the same.
    shifts: [position, mask, zoom, blur, noise, fisheye, lighting]
    paper_percent: [80.0, 94.7, 96.7, 90.0, 96.7, 97.3, 82.0]
    repairs: [plain, aligned, adapted, restored]
    seeds: [0, 1, 2]
    clips: [position, fisheye]
    targets:
      - {of: aligned, at_least_percent: 93, shifts: [position, mask, zoom, blur, noise, fisheye]}
      - {of: aligned, at_least_percent: 90, shifts: [position]}
      - {of: adapted, at_least_percent: 97}

  - name: lift
    title: &tasks Other tasks, camera position
    task: lift
    episodes: 150
    steps: 2000
    repairs: [plain, aligned, adapted, restored]
    clips: [position]
    targets: &task_targets
      - {of: original, at_least_percent: 90}
      - {of: aligned, at_least_percent: 80}
      - {of: adapted, at_least_percent: 90}

  - name: push
    title: *tasks
    task: push
    episodes: 150
    steps: 2000
    repairs: [plain, aligned, adapted, restored]
    clips: [position]
    targets: *task_targets

  - name: door
    title: *tasks
    task: door
    episodes: 150
    steps: 2500
    cameras: [frontview, closeview]
    donor_cameras: [sideview, closeview]
    repairs: [plain, aligned, adapted, restored]
    clips: [position]
    targets: *task_targets

  - name: can
    title: *tasks
    task: can
    episodes: 150
    steps: 3000
    cameras: [frontview, closeview]
    donor_cameras: [agentview, closeview]
    decoder: lstm
    anchors: 512
    repairs: [plain, aligned, adapted, restored]
    clips: [position]
    targets: *task_targets

  - name: methods
    title: Comparison methods on Stack
    methods: [pes, plain-modular, linear-sum, non-linear-sum, no-disentanglement, l1-l2]
    shifts: [position, mask, fisheye]
    repairs: plain
    paper_percent: [
      80.0, 94.7, 97.3,
      14.0, 0.7, 0.0,
      14.7, 47.3, 54.0,
      0.7, 10.0, 0.0,
      26.0, 34.0, 22.7,
      58.7, 92.7, 59.3,
    ]

  - name: wrist
    title: The paper's camera positions on Stack
    note: Policy 1 has the wrist camera and frontview. The stitch has the wrist camera and sideview.
    demonstration_cameras: [frontview, agentview]
    cameras: [robot0_eye_in_hand, frontview]
    donor_cameras: [agentview, sideview]
    shifts: none
    paper_percent: [80.0]

  - name: decoder
    title: Either decoder
    note: >-
      With policy 2's decoder, slot 1 is the one that is changed, blinded and repaired.
      The paper's figures are means over its shifts.
    decoder_from: [1, 2]
    paper_percent: [92.6, 85.0]

  - name: anchor-count
    title: Anchor count
    note: The paper's figures are means over its shifts.
    anchors: [64, 128, 256, 512, 1024]
    paper_percent: [3.3, 47.6, 92.6, 92.2, 73.1]

  - name: loss-weight
    title: Weight of the disentanglement loss
    note: The paper's figures are means over its shifts.
    loss_weights: [0, 0.0002, 0.002, 0.02, 0.2]
    paper_percent: [31.6, 33.6, 92.6, 83.8, 45.9]

  - name: failed-anchors
    title: Anchors from failed episodes
    note: >-
      Failed episodes come from an expert that misjudges the objects by 4 to 8 cm. They supply only
      anchors: both policies learn from the good demonstrations. The paper's figures are means over
      its shifts.
    anchor_success_percent: [100, 54, 6]
    paper_percent: [92.6, 77.0, 69.4]

  - name: replay-error
    title: Replay error
    note: >-
      Each point but those where the gripper opens or closes is moved horizontally by up to this
      much. The replays are stored as if the error had gone unmeasured, on purpose: otherwise the
      anchors' 1 cm guard and the filter for failed replays would refuse them. The paper's figures
      are means over its shifts.
    replay_error_cm: [0, 1, 3, 5]
    repairs: [plain, aligned, adapted]
    paper_percent: [91.1, 81.4, 31.6, 13.6]
